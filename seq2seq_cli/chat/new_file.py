"""Writing to a name that the user typed, which may be that of something they want to keep."""

from pathlib import Path

from seq2seq_cli.errors import UserError


def write_new(path: Path, content: bytes) -> None:
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise UserError(f"{path} already exists. Choose another name.") from None
    except OSError as error:
        raise UserError(
            f"{path}: could not be written ({error.strerror}). Check the name and its folder."
        ) from None
