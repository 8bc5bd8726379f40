"""Which model serves which corpus, in a folder that a plan may have filled with several."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from disrpt_cli.errors import DisrptError, FileError, near_matches
from disrpt_cli.formats.corpora import language
from disrpt_cli.models.spec import SPEC_FILE, read_versioned_json, versioned_json


@dataclass(frozen=True)
class Roster:
    folder: Path
    members: Mapping[str, str]  # the subfolder of each corpus's model; empty if the folder is one model

    def folder_for(self, corpus: str) -> Path:
        """A corpus with no model of its own gets the one that serves most corpora of its language."""
        if not self.members:
            return self.folder
        if corpus in self.members:
            return self.folder / self.members[corpus]
        kin = [member for name, member in self.members.items() if language(name) == (language(corpus) or "?")]
        if not kin:
            raise DisrptError(
                f"{self.folder} has a model for each of {', '.join(self.members)}, but none for "
                f"{corpus or 'an unnamed corpus'}: choose one with --as.{near_matches(corpus, self.members)}"
            )
        return self.folder / max(kin, key=kin.count)

    def any_folder(self) -> Path:
        return self.folder_for(next(iter(self.members), ""))

    def to_json(self) -> str:
        return versioned_json({"members": dict(self.members)})


def read_roster(folder: Path) -> Roster:
    members = read_versioned_json(folder / SPEC_FILE).get("members", {})
    if not isinstance(members, dict) or any(Path(str(name)).name != name for name in members.values()):
        raise FileError(folder / SPEC_FILE, "is damaged: its members must be its own subfolders")
    return Roster(folder, members)
