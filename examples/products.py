"""Classifies millions of 180x180 product photos into thousands of categories, with PyTorch.

    python examples/products.py train.bson products.stoker

train.bson is laid out as in Kaggle's Cdiscount challenge: one document for each product, with its
category and up to four photos.
"""

import argparse
from pathlib import Path

import torch
import torchvision

import stoker
import stoker.torch
from stoker import transforms as T

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("bson", type=Path)
parser.add_argument("packed", type=Path, help="made on the first run")
parser.add_argument("--epochs", type=int, default=5)
parser.add_argument("--batch-size", type=int, default=512)
parser.add_argument("--size", type=int, default=160)
args = parser.parse_args()
device = "cuda" if torch.cuda.is_available() else "cpu"

if not (args.packed / "manifest.json").exists():
    stoker.pack(args.bson, args.packed)
photos = stoker.Dataset(args.packed)

# A group is a product. Its photos are nearly alike, so some on each side would flatter the score.
train_set, held_out = photos.split(0.9, 0.1, seed=0, groups="group")
print(f"{len(train_set)} photos to train on, {len(held_out)} held out")

normalize = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
train = stoker.torch.DataLoader(
    train_set,
    args.batch_size,
    shuffle=True,
    drop_last=True,
    transform=[T.RandomResizedCrop(args.size, scale=(0.6, 1)), T.RandomHorizontalFlip(), normalize],
    device=device,
)
validation = stoker.torch.DataLoader(
    held_out,
    args.batch_size,
    transform=[T.Resize((args.size, args.size)), normalize],
    device=device,
)

model = torchvision.models.resnet18(num_classes=len(photos.classes)).to(device)
optimizer = torch.optim.AdamW(model.parameters())
schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, args.epochs * len(train))

for epoch in range(args.epochs):
    model.train()
    for images, labels in train:
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()

    model.eval()
    with torch.no_grad():
        right = sum((model(images).argmax(1) == labels).sum() for images, labels in validation)
    print(f"epoch {epoch}: loss {loss.item():.3f}, {int(right)} of {len(held_out)} right")
