"""Made-up logs of events, and a recommender's weights and scores in plain NumPy."""

import numpy as np
import scipy.sparse
from safetensors.numpy import load_file

FIXED = ("--popularity", 0, "--popular-blend", 0, "--rp3-blend", 0, "--als-blend", 0, "--value-power", 0.25)
UNTIMED = (*FIXED, "--trend", 0, "--recency", 0, "--item-rating", 0)
START = 1_700_000_000


def make_log(users=300, items=120, events=5000, seed=0):
    """Rows of user, item and time, in order of time. A user keeps mostly to one of six groups of items."""
    rng = np.random.default_rng(seed)
    who = rng.integers(users, size=events)
    group = np.where(rng.random(events) < 0.85, who % 6, rng.integers(6, size=events))
    what = (rng.random(events) ** 2 * (items // 6)).astype(int) * 6 + group
    return [(f"u{user}", f"i{item}", START + 600 * row) for row, (user, item) in enumerate(zip(who, what, strict=True))]


def save(path, rows, header="user,item,time"):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [[header]] * bool(header) + list(rows)))
    return path


def stored(model):
    """The items, the weights from each to each, and all tensors."""
    tensors = load_file(model)
    text, ends = tensors["item_ids.bytes"].tobytes(), tensors["item_ids.offsets"].tolist()
    items = [text[a:b].decode() for a, b in zip(ends, ends[1:], strict=False)]
    parts = (tensors[name] for name in ("weights", "weight_items", "weight_starts"))
    return items, scipy.sparse.csr_matrix(tuple(parts), (len(items), len(items))).toarray(), tensors


def counts_of(rows, items):
    users = {user: number for number, user in enumerate(dict.fromkeys(row[0] for row in rows))}
    counts = np.zeros((len(users), len(items)))
    for user, item, *_ in rows:
        counts[users[user], items.index(item)] += 1
    return list(users), counts


def relative_logs(counts):
    """Of each count, against the mean of its user's."""
    has, logs = counts > 0, np.log(np.maximum(counts, 1))
    return logs - (logs.sum(1) / has.sum(1))[:, None]


def plain_weights(counts, neighbors, l2=8):
    """EASE's and RP3beta's, as docs/methods/recommender.md has them."""
    has = counts > 0
    x, lengths, users = has * np.exp(0.25 * relative_logs(counts)), has.sum(1), has.sum(0)
    gram, walks = (x.T * (lengths / lengths.mean()) ** power @ x for power in (-0.3, -0.7))
    walks = (walks - np.diag(walks.diagonal())) / np.sqrt(users)[:, None]
    ridge = l2 * np.sqrt(lengths.mean() * users)
    ease, rp3 = np.zeros_like(gram), np.zeros_like(gram)
    for item in range(len(gram)):
        chosen = [other for other in np.argsort(-walks[:, item], kind="stable")[:neighbors] if walks[other, item] > 0]
        own = ease[:, item]
        for other in chosen * 2:
            step = (gram[other, item] - gram[other] @ own - ridge[other] * own[other]) / (
                gram[other, other] + ridge[other]
            )
            own[other] = max(own[other] + step, 0)
        rp3[chosen, item] = walks[chosen, item]
    return ease, rp3 * ease.sum() / rp3.sum()
