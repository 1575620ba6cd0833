import math

import torch

from legacy.case import T, case

BOXES = torch.tensor([[0, 1, 4, 3], [2, 2, 5, 7], [6, 5, 7, 8]]).double()
TRUTHS = torch.tensor([[1, 0, 3, 6], [3, 1, 6, 4], [1, 2, 3, 3]]).double()


def sizes(boxes):
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes):
    return (boxes[..., 2:] + boxes[..., :2]) / 2


def shared_area(a, b):
    return (a[..., 2:].minimum(b[..., 2:]) - a[..., :2].maximum(b[..., :2])).clamp(0).prod(-1)


def iou(boxes, truths, mode, eps):
    shared = shared_area(boxes, truths[:, None])
    area, true_area = (sizes(boxes) + eps).prod(-1), (sizes(truths[:, None]) + eps).prod(-1)
    return shared / (true_area if mode == "iof" else area + true_area - shared)


def penalised(name):
    def reference(*_):
        a, b = BOXES, TRUTHS
        union = sizes(a).prod(-1) + sizes(b).prod(-1) - shared_area(a, b)
        overlap = (shared_area(a, b) / union)[None]
        hull = a[:, 2:].maximum(b[:, 2:]) - a[:, :2].minimum(b[:, :2])
        if name == "GIoU":
            return overlap - (hull.prod(-1) - union) / hull.prod(-1)
        near = overlap - (centres(a) - centres(b)).square().sum(-1) / hull.square().sum(-1)
        angle = (torch.atan2(*sizes(b).T) - torch.atan2(*sizes(a).T))[None]
        aspect = (2 * angle / math.pi) ** 2
        return near if name == "DIoU" else (near - aspect**2 / (1 - overlap + aspect), angle)

    return reference


for mode in ("iou", "iof"):
    case("Iou", iou, BOXES, TRUTHS[:2], mode=mode, eps=0.25)
for name in ("GIoU", "DIoU", "CIoU"):
    case(name, penalised(name), BOXES.T, TRUTHS.T)
    centred = (torch.cat([centres(boxes), sizes(boxes)], 1).T for boxes in (BOXES, TRUTHS))
    case(name, penalised(name), *centred, trans=True)


def encoded(anchors, truths, means, stds):
    size = sizes(anchors) + 1
    raw = (centres(truths) - centres(anchors)) / size, ((sizes(truths) + 1) / size).log()
    return (torch.cat(raw, 1) - torch.tensor(means)) / torch.tensor(stds)


def decoded(anchors, deltas, means, stds, max_shape, wh_ratio_clip):
    shift, growth = (deltas * torch.tensor(stds) + torch.tensor(means)).chunk(2, 1)
    size = sizes(anchors) + 1
    centre = centres(anchors) + size * shift
    half = (size * growth.exp().clamp(wh_ratio_clip, 1 / wh_ratio_clip) - 1) / 2
    last = torch.tensor(max_shape[::-1] * 2) - 1
    return torch.cat([centre - half, centre + half], 1).clamp(0).minimum(last)


CODING = {"means": [0.0, 0.25, -0.25, 0.5], "stds": [0.125, 0.25, 0.5, 1.0]}
case("BoundingBoxEncode", encoded, BOXES, TRUTHS, **CODING)
case("BoundingBoxDecode", decoded, BOXES, T(3, 4), **CODING, max_shape=[9, 7], wh_ratio_clip=0.5)


def aligned(x, rois, roi_end_mode):
    """Two by two samples in each of two by two bins, all inside the one image."""
    start, end = rois[0, 1:3] / 2, (rois[0, 3:] + (roi_end_mode == 1)) / 2
    points = start + (end - start) * (torch.arange(4)[:, None] + 0.5) / 4 - (roi_end_mode > 1) / 2
    grid = torch.stack(torch.meshgrid(*points.T, indexing="xy"), -1)[None] / 3 - 1
    samples = torch.nn.functional.grid_sample(x, grid, align_corners=True)
    return torch.nn.functional.avg_pool2d(samples, 2)


def aligned_gradient(dy, rois, xdiff_shape, roi_end_mode):
    x = torch.zeros(xdiff_shape, dtype=dy.dtype, requires_grad=True)
    return torch.autograd.grad(aligned(x, rois, roi_end_mode), x, dy)


REGION = torch.tensor([[0, 2, 3, 9, 8]]).double()
for mode in range(4):
    bins = {"spatial_scale": 0.5, "pooled_height": 2, "pooled_width": 2, "roi_end_mode": mode}
    case("ROIAlign", aligned, T(1, 2, 7, 7), REGION, **bins)
    case("ROIAlignGrad", aligned_gradient, T(1, 2, 2, 2), REGION, xdiff_shape=[1, 2, 7, 7], **bins)
