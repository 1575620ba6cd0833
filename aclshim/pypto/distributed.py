"""`pypto.distributed`, whose operations all need several devices."""


def __getattr__(name: str) -> object:
    raise AttributeError(
        f"pypto.distributed.{name} needs several devices, and is not implemented in aclshim"
    )
