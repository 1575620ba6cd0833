"""The exceptions of `pypto.error`."""


class PyptoError(Exception):
    """The base of every PyPTO error."""


class FeError(PyptoError, RuntimeError):
    """A call that the front end refuses.

    The vendor's source raises FeError where its release 0.2.0 raises RuntimeError, so this is both.
    """


class PassError(PyptoError):
    """A setting of the compiler's passes that is refused."""


class VerifyError(PyptoError):
    """A result that differs from its golden data, or a misuse of the calls that show results."""
