"""PyTorch as a peer: an RFN's Newton updates, by rowfit's formulas and in float32, and k-means. No update waits."""

import time
from typing import Any

import torch

Tensor = Any
LEAST_CODE_VARIANCE = 1.01e-6


def factor(matrix: Tensor, diagonal: Tensor) -> Tensor:
    matrix.diagonal().add_(diagonal)
    return torch.linalg.cholesky_ex(matrix).L


def rectify(codes: Tensor) -> Tensor:
    codes.relu_()
    return codes.mul_((codes.var(dim=0, correction=0) + LEAST_CODE_VARIANCE).rsqrt())


def aim(rows: Tensor, weights: Tensor, psi: Tensor, squares: Tensor | None) -> tuple[Tensor, Tensor]:
    """The Newton target of the weights, which have a column for each unit, and each feature's error."""
    count, (features, units) = len(rows), weights.shape
    if units <= features:
        scaled = weights / psi[:, None]
        sigma = torch.cholesky_inverse(factor(weights.T @ scaled, 1))
        codes = rectify(rows @ scaled @ sigma if count < features else rows @ (scaled @ sigma))
    else:
        encoder = torch.cholesky_inverse(factor(weights @ weights.T, psi)) @ weights
        sigma = -weights.T @ encoder
        sigma.diagonal().add_(1)
        codes = rectify(rows @ encoder)
    cross = rows.T @ codes / count
    lower = torch.linalg.cholesky_ex(torch.addmm(sigma, codes.T, codes, alpha=1 / count)).L
    squares = rows.square().mean(dim=0) if squares is None else squares
    errors = squares - 2 * (weights * cross).sum(dim=1) + (weights @ lower).square().sum(dim=1)
    return torch.cholesky_solve(cross.T, lower).T, errors


def aim_low_rank(rows: Tensor, weights: Tensor, psi: Tensor) -> tuple[Tensor, Tensor]:
    """The same by Woodbury's identity, for more units than features or rows."""
    inverse = torch.cholesky_inverse(factor(weights @ weights.T, psi))
    codes = rectify(rows @ inverse @ weights)
    rebuilt = codes @ weights.T
    errors = (rows - rebuilt).square().mean(dim=0) + psi - psi.square() * inverse.diagonal()
    stretched = torch.addmm(codes, rebuilt / psi, weights)
    return torch.cholesky_solve(rows, factor(stretched @ codes.T, len(rows))).T @ stretched, errors


def train(device: str, images: Any, start: Any, batch: int, epochs: int, options: dict[str, float]) -> dict[str, Any]:
    """Returns the history, as `rowfit train --json` does. `start` is the weights, with a row for each unit, and psi."""
    torch.set_float32_matmul_precision("highest")
    rows, weights, psi = (torch.tensor(array, device=device) for array in (images, start[0].T.copy(), start[1]))
    rows -= rows.mean(dim=0)
    is_low_rank = weights.shape[1] > max(len(weights), batch or len(rows))
    history, all_squares = [], None if batch else rows.square().mean(dim=0)
    for _ in range(epochs):
        began, squares = time.perf_counter(), torch.zeros_like(psi)
        for picks in torch.randperm(len(rows), device=device).split(batch) if batch else [slice(None)]:
            own = rows[picks]
            target, errors = aim_low_rank(own, weights, psi) if is_low_rank else aim(own, weights, psi, all_squares)
            weights.lerp_(target, options["learning_rate"])
            psi.lerp_(errors, options["psi_rate"]).clamp_(min=options["psi_min"])
            squares.add_(errors, alpha=len(own))
        residual = (squares.sum().item() / rows.numel()) ** 0.5
        history.append({"seconds": time.perf_counter() - began, "residual": residual})
    return {"history": history}


def cluster(device: str, embeddings: Any, start: Any, iterations: int, block_rows: int) -> dict[str, Any]:
    """Lloyd's iterations with products in half precision, which may give a row another centroid than its nearest."""
    rows, centroids = torch.tensor(embeddings, device=device), torch.tensor(start, device=device)
    halves, ones, history = rows.half(), torch.ones(len(rows), device=device), []
    for _ in range(iterations):
        began, rounded, biases = time.perf_counter(), centroids.half().T, centroids.square().sum(dim=1).mul(-0.5).half()
        labels = torch.cat([torch.addmm(biases, block, rounded).argmax(dim=1) for block in halves.split(block_rows)])
        sums = torch.zeros_like(centroids).index_add_(0, labels, rows)
        sizes = torch.zeros(len(centroids), device=device).index_add_(0, labels, ones)[:, None]
        centroids = torch.where(sizes > 0, sums / sizes, centroids)
        explained = (sums * centroids).sum().item()
        history.append({"seconds": time.perf_counter() - began})
    return {"history": history, "objective": rows.square().sum().item() - explained}
