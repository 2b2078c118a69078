"""Define the answers for each directory under examples/. `make examples` regenerates them."""

import shutil

from scaffold.setup import bundled, data_file
from tests.support.environment import PROJECT

EXAMPLES = PROJECT / "examples"
_DATA_FILE = str(EXAMPLES / "customised.yml")
_DOCUMENT = data_file.read_document(_DATA_FILE, "data file")
ANSWERS = {"current": {}, "customised": data_file.extract_answers(_DOCUMENT, _DATA_FILE)}

if __name__ == "__main__":
    for name, answers in ANSWERS.items():
        shutil.rmtree(EXAMPLES / name)
        for path, text in bundled.render_template(answers).files.items():
            (EXAMPLES / name / path).parent.mkdir(parents=True, exist_ok=True)
            (EXAMPLES / name / path).write_bytes(text.encode())
