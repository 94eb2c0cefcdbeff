"""Failures that a caller can act on. Each message is one line that names the cause."""


class SewerLensError(Exception):
    """The base of every error that SewerLens raises on purpose."""


class UsageError(SewerLensError, ValueError):
    """The call itself is wrong, whatever the files hold."""


class MissingExtraError(SewerLensError):
    """The job needs an optional part of the package."""


class InputError(SewerLensError):
    """One input cannot be used. Trying again will not help; other inputs are unaffected."""


class ImageError(InputError):
    """An image is unreadable, damaged or past a limit."""


class VideoError(InputError):
    """A video is unreadable, or only part of it could be read."""


class TableError(InputError):
    """A survey sheet or distance log lacks a column or has a wrong value."""


class ExchangeError(InputError):
    """An exchange file is damaged, or a pipe lacks what a format needs."""


class ReportError(InputError):
    """A report or review is damaged, or would be lost by what was asked."""


class DatasetError(SewerLensError):
    """A dataset is missing something or has a wrong label."""


class BundleError(SewerLensError):
    """A bundle or checkpoint is damaged, of a newer format, or fails its checks."""


class TrainingError(SewerLensError):
    """Training cannot start or go on."""


class ClusterError(SewerLensError):
    """A Dask cluster is out of reach, or one of its machines cannot do the work."""


class ServerError(SewerLensError):
    """The server could not start, or could not answer."""


class ModelReplacedError(ServerError):
    """Another model answered than the one that the work began with."""


class UnavailableError(ServerError):
    """The server is unreachable, overloaded or too slow. Trying again may help."""


class OverloadedError(UnavailableError):
    """The server works, but had more requests than it could take until the timeout."""


class AccessError(ServerError):
    """The access key or a certificate was refused. Trying again will not help."""
