"""A linear-chain conditional random field over each example's words."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence


class Crf(nn.Module):
    """It has no start or end scores, since a window may begin and end anywhere in a document."""

    def __init__(self, labels: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(labels, labels))  # [from, to]

    def loss(self, scores: Tensor, targets: Tensor, lengths: list[int]) -> Tensor:
        """The summed negative log-likelihood of `targets` [words], given `scores` [words, labels]."""
        ends = torch.stack([ahead[-1] for ahead in _sweep(scores, self.transitions, lengths)])
        steps = torch.cat([path[:-1] * len(self.transitions) + path[1:] for path in targets.split(lengths)])
        gold = (
            scores.gather(1, targets[:, None]).sum() + self.transitions.flatten().index_select(0, steps).sum()
        )
        return ends.logsumexp(1).sum() - gold

    def marginals(self, scores: Tensor, lengths: list[int]) -> Tensor:
        """The log-probability of each label at each word, over all paths: [words, labels]."""
        ahead = torch.cat(_sweep(scores, self.transitions, lengths))
        behind = torch.cat(_sweep(scores.flip(0), self.transitions.T, lengths[::-1])).flip(0)
        return (ahead + behind - scores).log_softmax(1)


def _sweep(scores: Tensor, transitions: Tensor, lengths: list[int]) -> list[Tensor]:
    """For each sequence, the log-sum of all paths that end in each label at each word."""
    columns = pad_sequence(list(scores.split(lengths))).unbind()  # each [sequences, labels]
    sums = [columns[0]]
    for column in columns[1:]:
        sums.append((sums[-1][:, :, None] + transitions).logsumexp(1) + column)
    return [
        sequence[:length] for sequence, length in zip(torch.stack(sums, 1).unbind(), lengths, strict=True)
    ]
