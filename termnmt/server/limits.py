"""What the server accepts. docs/server.md has the same figures."""

TEXT_CHARACTERS = 131_072  # of all the texts in a request
FORM_FIELDS = 10_000
TEXT_BYTES = 2 * 2**20  # the body of a request that holds no glossary and no document
GLOSSARY_BYTES = 10 * 2**20
DOCUMENT_BYTES = 30 * 2**20
BODY_SECONDS = 120  # for a body to arrive

OPEN_REQUESTS = 128
OPEN_BYTES = 256 * 2**20  # the bodies of all open requests

GLOSSARIES = 1_000
GLOSSARY_NAME_CHARACTERS = 1_024

UNFINISHED_DOCUMENTS = 16
KEPT_DOCUMENTS = 1_000
KEPT_DOCUMENT_BYTES = 512 * 2**20
DOCUMENT_SECONDS = 3_600  # that a finished document waits to be fetched
LAST_FETCH_SECONDS = 10  # the same, once the server is stopping
