import torch

from legacy.case import T, case

MOVED = (torch.float32, torch.float16, torch.int64, torch.bool)


def view_copy(dst, size, stride, offset, src, *source_layout):
    dst.as_strided(size, stride, offset).copy_(src.as_strided(*source_layout))
    return dst


case("Identity", torch.clone, T(3, 20, 5), dtypes=MOVED)
case("Identity", torch.clone, T(0, 3))
case("Identity", torch.clone, T(7), in_place={0: 0})
case("Cast", lambda x: x.int(), T(4, 5, low=-9, high=9), dst_type=3)
case("Cast", lambda x: x.half(), T(4, 5), dst_type=1)
case("Transpose", torch.permute, T(2, 3, 4), [2, 0, -2], dtypes=MOVED)
case("Transpose", torch.permute, T(4, 4), [1, 0], in_place={0: 0})
case("BroadcastTo", torch.broadcast_to, T(3, 1), [2, 3, 4], dtypes=MOVED)
case("Slice", lambda x, *_: x[1:3, 2:], T(4, 5), [1, 2], [2, -1], dtypes=MOVED)
case("StridedSlice", lambda x, *_: x[1::2, -4:-1], T(6, 5, 2), [1, -4], [99, -1], [2, 1])
case("StridedSlice", lambda x, *_: x[3:1], T(6), [3], [1], [1])
case("StridedSlice", lambda x, *_: x[-2, :3], T(6, 5), [-2, 2], [0, 3], [1, 1],
     begin_mask=2, shrink_axis_mask=1, ellipsis_mask=0)  # fmt: skip
case("StridedSlice", lambda x, *_: x[[4, 2, 0]], T(6, 2), [4], [3], [-2], end_mask=1)
case("AsStrided", torch.as_strided, T(30), [3, 2, 4], [7, 0, 2], 3, dtypes=MOVED, blocked=False)
case("ViewCopy", view_copy, T(4, 6), [4, 2], [6, 2], 0, T(9), [2], [3], 1,
     in_place={0: 0}, dtypes=MOVED, blocked=False)  # fmt: skip
