"""Makes a training set from reports: from what reviewers decided and what operators logged."""
