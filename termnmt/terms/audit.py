"""What is wrong with a glossary, judged from its entries alone."""

from termnmt.terms.glossary import Glossary


def looks_noisy(glossary: Glossary) -> str | None:
    """Why the glossary seems machine-made and unchecked, if it does."""
    copied = sum(entry.source.islower() and entry.source in entry.targets for entry in glossary)
    if copied > max(20, 0.1 * len(glossary)):
        return f"{copied:,} lower-case words map to themselves"
    return None
