"""The tagger's optional layers over words, with the sizes of DisCut 2021."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from disrpt_cli.models.batch import to_device


class CharacterCnn(nn.Module):
    width = 128
    # Characters share rows by code point, so that no alphabet is stored and none is unknown.
    ROWS = 8191
    MAX_CHARACTERS = 32

    def __init__(self) -> None:
        super().__init__()
        self.characters = nn.Embedding(self.ROWS + 1, 16, padding_idx=0)
        self.filters = nn.Conv1d(16, self.width, kernel_size=3, padding=1)

    def forward(self, words: Sequence[str]) -> Tensor:
        codes = np.zeros((len(words), min(max(1, *map(len, words)), self.MAX_CHARACTERS)), np.int64)
        for row, word in zip(codes, words, strict=True):
            row[: len(word)] = [1 + ord(character) % self.ROWS for character in word[: len(row)]]
        characters = to_device(codes, self.characters.weight.device)
        found = self.filters(self.characters(characters).transpose(1, 2)).relu()  # [words, width, characters]
        return (found * (characters > 0)[:, None]).amax(2)


class WordLstm(nn.Module):
    width = 200

    def __init__(self, inputs: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.lstm = nn.LSTM(
            inputs, self.width // 2, layers, dropout=dropout * (layers > 1), bidirectional=True
        )

    def forward(self, words: Tensor, lengths: list[int]) -> Tensor:
        states, _ = self.lstm(pack_sequence(list(words.split(lengths)), enforce_sorted=False))
        return torch.cat(unpack_sequence(states))
