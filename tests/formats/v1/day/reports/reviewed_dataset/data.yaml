# Written by `sewerlens review`, which adds to it.
train: images/train
val: images/val
names:
- deformation
- obstacle
- rupture
- open_joint
- displaced_joint
- deposit
- roots
