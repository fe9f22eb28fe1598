"""An exported model, run by CTranslate2, against the same model here."""

from pathlib import Path

import pytest
import sentencepiece
import torch

from termnmt import TermnmtError, export, train
from termnmt.models.folder import SavedModel
from termnmt.models.tokenizers.markup import source_ids, target_ids
from termnmt.models.tokenizers.vocabulary import BOS
from termnmt.text.parallel import read_pairs
from tiny_runs import write_pairs

ctranslate2 = pytest.importorskip("ctranslate2")


def tokenizers(folder):
    return [
        sentencepiece.SentencePieceProcessor(str(folder / f"{side}.spm")) for side in ("source", "target")
    ]


@torch.no_grad()
def test_scores_equal_those_of_ctranslate2(sample, tmp_path):
    model = train(sample, tmp_path / "model", preset="transformer-micro", steps=30, batch_tokens=256).folder
    export(model, tmp_path / "ct2", "float32")
    peer, ours = ctranslate2.Translator(str(tmp_path / "ct2")), SavedModel.load(model, torch.device("cpu"))
    source_pieces, target_pieces = tokenizers(tmp_path / "ct2")
    for source, target in [*read_pairs(sample / "train.txt")[::500], ("A ☃ here.", "这里有☃。")]:
        pieces = source_pieces.encode(" " + source, out_type=str), target_pieces.encode(target, out_type=str)
        [scored] = peer.score_batch([pieces[0]], [pieces[1]])
        labels = target_ids(target, (), ours.vocabulary)
        ids = torch.tensor([source_ids(source, (), ours.vocabulary)]), torch.tensor([[BOS, *labels[:-1]]])
        log_probs = ours.network.logits(ours.network(*ids))[0].log_softmax(1)
        assert scored.log_probs == pytest.approx(log_probs[range(len(labels)), labels].tolist(), abs=1e-3)


def test_the_command_writes_an_int8_model_that_translates(run, tmp_path):
    frozen = Path(__file__).parent / "format_1" / "transformer"
    assert run("export", "--model", frozen, "-o", tmp_path / "ct2").exit_code == 0
    source, target = tokenizers(tmp_path / "ct2")
    [result] = ctranslate2.Translator(str(tmp_path / "ct2")).translate_batch(
        [source.encode(" The dog is big.", out_type=str)]
    )
    assert target.decode(result.hypotheses[0]) == "狗很大。"


def test_what_cannot_be_exported_is_refused(model, tmp_path):
    with pytest.raises(TermnmtError, match="only Transformers"):
        export(Path(__file__).parent / "format_1" / "recurrent", tmp_path / "ct2")
    with pytest.raises(TermnmtError, match="ct2-transformers-converter"):
        export("google-t5/t5-small", tmp_path / "ct2")
    with pytest.raises(TermnmtError, match="already exists"):
        export(model, model)
    assert not any(tmp_path.iterdir())


def test_an_aligned_transformer_is_refused_with_the_way_out(tmp_path):
    train(write_pairs(tmp_path), tmp_path / "model", preset="aligned-micro", steps=1)
    with pytest.raises(TermnmtError, match=r"not a plain Transformer.*preset="):
        export(tmp_path / "model", tmp_path / "ct2")
