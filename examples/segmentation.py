"""Trains a 512x512 segmentation model with PyTorch, and says what limits its speed.

    python examples/segmentation.py photos/ masks/ scenes.stoker --classes 21

Each mask is a PNG with its photo's name. Its pixels are class numbers, or 255 for none.
"""

import argparse
from pathlib import Path

import torch
import torchvision

import stoker
import stoker.torch
from stoker import transforms as T

IGNORED = 255

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("photos", type=Path)
parser.add_argument("masks", type=Path)
parser.add_argument("packed", type=Path, help="made on the first run")
parser.add_argument("--classes", type=int, required=True)
parser.add_argument("--epochs", type=int, default=30)
parser.add_argument("--batch-size", type=int, default=16)
parser.add_argument("--size", type=int, default=512)
parser.add_argument("--preview", type=Path, help="draws some augmented samples in this PNG file")
args = parser.parse_args()
device = "cuda" if torch.cuda.is_available() else "cpu"

if not (args.packed / "manifest.json").exists():
    stoker.pack(args.photos, args.packed, masks=args.masks)

# The mask follows the crop, the flip and the rotation. Corners that are turned in get IGNORED.
loader = stoker.torch.DataLoader(
    args.packed,
    args.batch_size,
    shuffle=True,
    drop_last=True,
    fields=("image", "mask"),
    transform=[
        T.RandomResizedCrop(args.size, scale=(0.3, 1)),
        T.RandomHorizontalFlip(),
        T.ColorJitter(0.3, 0.3, 0.3),
        T.RandomRotation(10, interpolation="bilinear"),
        T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ],
    ignore_value=IGNORED,
    device=device,
)
if args.preview:
    loader.preview().save(args.preview)

model = torchvision.models.segmentation.lraspp_mobilenet_v3_large(
    num_classes=args.classes, weights_backbone=None
).to(device)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)

for epoch in range(args.epochs):
    for images, masks in loader:
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            scores = model(images)["out"]
            loss = torch.nn.functional.cross_entropy(scores, masks, ignore_index=IGNORED)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {loss.item():.3f}")

print(loader.stats())
