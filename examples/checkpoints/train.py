"""Trains a small network, and goes on from its checkpoint if there is one."""

import argparse
from pathlib import Path

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, required=True)
parser.add_argument("--epochs", type=int, default=30)
parser.add_argument("--checkpoint", type=Path, required=True)
args = parser.parse_args()

torch.manual_seed(0)
inputs = torch.randn(4096, 8)
targets = inputs.sin().sum(dim=1, keepdim=True)
model = torch.nn.Sequential(torch.nn.Linear(8, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=args.lr, momentum=0.9)

done = 0
if args.checkpoint.exists():
    done, weights, moments = torch.load(args.checkpoint)
    model.load_state_dict(weights)
    optimizer.load_state_dict(moments)
args.checkpoint.parent.mkdir(parents=True, exist_ok=True)

for epoch in range(done + 1, args.epochs + 1):
    torch.manual_seed(epoch)  # a resumed run shuffles as an undisturbed one does
    for batch in torch.randperm(3072).split(16):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(inputs[batch]), targets[batch]).backward()
        optimizer.step()
    loss = torch.nn.functional.mse_loss(model(inputs[3072:]), targets[3072:])
    print(f"epoch {epoch}: val_loss={loss.item():.5f}")  # before saving, so that no epoch goes unreported
    draft = args.checkpoint.with_suffix(".new")
    torch.save((epoch, model.state_dict(), optimizer.state_dict()), draft)
    draft.replace(args.checkpoint)  # an eviction never leaves half a file
