"""ATB's operations and graphs on aclshim tensors. docs/atb.md is the guide."""

from aclshim._generated.atb_params import *  # noqa: F403
from aclshim.atb._event import Event as Event
from aclshim.atb._graph import GraphBuilder as GraphBuilder
from aclshim.atb._operation import Operation as Operation
from aclshim.atb._params import OperationParam as OperationParam
from aclshim.atb._tensors import Input as Input
from aclshim.atb._tensors import TensorDesc as TensorDesc
