"""Trains ResNet-50 on ImageNet with torchvision's second recipe, on several ranks.

    stoker pack imagenet/train train.stoker
    stoker pack imagenet/val val.stoker --classes-from train.stoker
    torchrun --standalone --nproc-per-node 8 examples/resnet50.py train.stoker val.stoker

It leaves out the recipe's repeated augmentation and its moving average of the weights.
"""

import argparse
import os
from pathlib import Path

import torch
import torch.distributed as dist
import torchvision
from torchvision.transforms import v2

import stoker.torch

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("train")
parser.add_argument("validation")
parser.add_argument("--epochs", type=int, default=600)
parser.add_argument("--batch-size", type=int, default=128, help="on each rank")
parser.add_argument("--size", type=int, default=224, help="of validation crops")
parser.add_argument("--checkpoint", type=Path, help="saved after each epoch, and resumed from")
args = parser.parse_args()

device = "cuda" if torch.cuda.is_available() else "cpu"
if device == "cuda":
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl" if device == "cuda" else "gloo")

train_set = stoker.Dataset(args.train, exif="ignore")
classes = len(train_set.classes)
normalize = [
    v2.ToImage(),
    v2.ToDtype(torch.float32, scale=True),
    v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
]
augment = [
    v2.RandomResizedCrop(args.size * 176 // 224),
    v2.RandomHorizontalFlip(),
    v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR),
    *normalize,
    v2.RandomErasing(0.1),
    v2.RandomChoice([v2.MixUp(alpha=0.2, num_classes=classes), v2.CutMix(num_classes=classes)]),
]
crop = [v2.Resize(args.size * 232 // 224), v2.CenterCrop(args.size), *normalize]

# Each loader finds its rank. Only the shuffled one pads, so validation counts each photo once.
train = stoker.torch.DataLoader(
    train_set, args.batch_size, shuffle=True, transform=v2.Compose(augment), device=device
)
validation_set = stoker.Dataset(args.validation, exif="ignore")
validation = stoker.torch.DataLoader(
    validation_set, args.batch_size, transform=v2.Compose(crop), device=device
)

network = torchvision.models.resnet50(num_classes=classes).to(device)
model = torch.nn.parallel.DistributedDataParallel(network)
groups = [
    {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": 2e-5},
    {"params": [p for p in network.parameters() if p.ndim == 1]},
]
rate = 0.5 * args.batch_size * dist.get_world_size() / 1024
optimizer = torch.optim.SGD(groups, rate, momentum=0.9)
warm_up = torch.optim.lr_scheduler.LinearLR(optimizer, 0.01, total_iters=5)
decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, max(args.epochs - 5, 1))
schedule = torch.optim.lr_scheduler.SequentialLR(optimizer, [warm_up, decay], [5])

parts = {"network": network, "optimizer": optimizer, "schedule": schedule}
if args.checkpoint and args.checkpoint.exists():
    for name, state in torch.load(args.checkpoint, map_location=device).items():
        parts[name].load_state_dict(state)

for epoch in range(schedule.last_epoch, args.epochs):
    train.sampler.set_epoch(epoch)
    model.train()
    for images, mixed_labels in train:
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            scores = model(images)
            loss = torch.nn.functional.cross_entropy(scores, mixed_labels, label_smoothing=0.1)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    schedule.step()

    # The bare network, since the wrapper would wait for ranks that have one batch fewer.
    network.eval()
    counts = torch.zeros(2, dtype=torch.int64, device=device)
    with torch.no_grad():
        for images, labels in validation:
            counts[0] += (network(images).argmax(1) == labels).sum()
            counts[1] += len(labels)
    # The name keeps it: Gloo's thread aborts the process if it frees a tensor as Python exits.
    summing = dist.all_reduce(counts, async_op=True)
    summing.wait()
    if dist.get_rank() == 0:
        print(f"epoch {epoch}: loss {loss.item():.3f}, {counts[0]} of {counts[1]} right")
        if args.checkpoint:
            unfinished = args.checkpoint.with_suffix(".part")
            torch.save({name: part.state_dict() for name, part in parts.items()}, unfinished)
            unfinished.replace(args.checkpoint)

dist.destroy_process_group()
