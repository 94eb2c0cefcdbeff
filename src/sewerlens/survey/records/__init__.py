"""What a report says, as `observations.json` holds it; docs/formats.md describes each field."""

from sewerlens.core.tables import Unit
from sewerlens.standards.fields import Hour
from sewerlens.standards.pipes import PipeFacts
from sewerlens.survey.records.layout import (
    OBSERVATIONS,
    REPORT_FILES,
    picture_file,
    picture_key,
    picture_time,
    report_folders,
)
from sewerlens.survey.records.models import (
    Codes,
    CodeTable,
    ModelUsed,
    codes_of,
    kind_of_label,
    labels_of,
    listed_codes,
)
from sewerlens.survey.records.observation import (
    Box,
    Decision,
    Editable,
    Key,
    Kind,
    Observation,
    Picture,
    Verdict,
)
from sewerlens.survey.records.operator_log import Caption, LoggedEntry, OperatorLog
from sewerlens.survey.records.survey import Coverage, Reference, Run, Stretch, Survey

__all__ = [
    "OBSERVATIONS",
    "REPORT_FILES",
    "Box",
    "Caption",
    "CodeTable",
    "Codes",
    "Coverage",
    "Decision",
    "Editable",
    "Hour",
    "Key",
    "Kind",
    "LoggedEntry",
    "ModelUsed",
    "Observation",
    "OperatorLog",
    "Picture",
    "PipeFacts",
    "Reference",
    "Run",
    "Stretch",
    "Survey",
    "Unit",
    "Verdict",
    "codes_of",
    "kind_of_label",
    "labels_of",
    "listed_codes",
    "picture_file",
    "picture_key",
    "picture_time",
    "report_folders",
]
