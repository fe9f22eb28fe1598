"""Random models of each pretrained family, built from its real config and tokenizer classes."""

import io
import json

import sentencepiece
import torch
import transformers as hf
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

BART = {
    "d_model": 32,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 48,
    "decoder_ffn_dim": 48,
    "max_position_embeddings": 256,
    "scale_embedding": True,
}
T5 = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 3, "decoder_start_token_id": 0}


def pieces_of(lines, path, kind="unigram", **options):
    """Trains a SentencePiece model into `path`, and returns its ordinary pieces."""
    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=proto,
        model_type=kind,
        vocab_size=900,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
        **options,
    )
    path.write_bytes(proto.getvalue())
    model = sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue())
    return model.id_to_piece(list(range(3, len(model))))


def numbered(path, *pieces):
    path.write_text(json.dumps({piece: place for place, piece in enumerate(dict.fromkeys(pieces))}))
    return str(path)


def marian(folder, english, chinese, separate=False):
    source, target = pieces_of(english, folder / "source.spm"), pieces_of(chinese, folder / "target.spm")
    codes = (
        []
        if separate
        else [">>yue_Hans<<", ">>cmn_Hant<<", ">>cmn<<", ">>cmn_Hans<<", ">>por<<", ">>pob<<", "Ж", "ü", "°"]
    )
    vocabulary = numbered(
        folder / "vocab.json", "</s>", "<unk>", "<pad>", *source, *codes, *target * (not separate)
    )
    own = numbered(folder / "target_vocab.json", "</s>", "<unk>", "<pad>", *target) if separate else None
    models = str(folder / "source.spm"), str(folder / "target.spm")
    tokenizer = hf.MarianTokenizer(*models, vocabulary, own, "eng", "zho", separate_vocabs=separate)
    return tokenizer, hf.MarianConfig(
        vocab_size=len(tokenizer),
        decoder_vocab_size=len(target) + 3 if separate else None,
        share_encoder_decoder_embeddings=not separate,
        pad_token_id=2,
        decoder_start_token_id=2,
        activation_function="swish",
        **BART,
    )


def m2m100(folder, english, chinese):
    pieces = pieces_of(english + chinese, folder / "joint.model", "bpe")
    vocabulary = numbered(folder / "vocab.json", "<s>", "<pad>", "</s>", "<unk>", *sorted(pieces))
    tokenizer = hf.M2M100Tokenizer(vocabulary, str(folder / "joint.model"))
    return tokenizer, hf.M2M100Config(vocab_size=len(pieces) + 112, **BART)


def nllb(folder, english, chinese):
    pieces_of(english + chinese, folder / "sentencepiece.bpe.model", "bpe")
    tokenizer = hf.NllbTokenizer.from_pretrained(folder, extra_special_tokens=FAIRSEQ_LANGUAGE_CODES)
    return tokenizer, hf.M2M100Config(vocab_size=len(tokenizer), **BART)


def mbart(folder, english, chinese, kind=hf.MBartTokenizer):
    pieces_of(english + chinese, folder / "sentencepiece.bpe.model")
    tokenizer = kind.from_pretrained(folder)
    return tokenizer, hf.MBartConfig(vocab_size=len(tokenizer), **BART)


def t5(folder, english, chinese, **style):
    pieces_of(english + chinese, folder / "spiece.model", pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    tokenizer = hf.T5Tokenizer.from_pretrained(folder, extra_ids=0)
    return tokenizer, hf.T5Config(vocab_size=len(tokenizer), **T5, **style)


def madlad(folder, english, chinese):
    """A T5 whose decoder starts from its unknown piece, with id 0."""
    ids = {"unk_id": 0, "pad_id": 1, "eos_id": 2, "bos_id": -1, "pad_piece": "<s>"}
    codes = ["<2zh>", "<2zh_Hant>", "<2de>"]
    pieces_of(english + chinese, folder / "spiece.model", user_defined_symbols=codes, **ids)
    tokenizer = hf.T5Tokenizer.from_pretrained(folder, extra_ids=0, pad_token="<s>")
    return tokenizer, hf.T5Config(vocab_size=len(tokenizer), pad_token_id=1, eos_token_id=2, **T5)


# The builder; then as each model's card has it, the text before the source, the tokenizer's source
# language and the decoder's first tokens.
FAMILIES = {
    "marian": (marian, ">>cmn_Hans<< ", None, ["<pad>"]),
    "marian-separate": (lambda *given: marian(*given, separate=True), "", None, ["<pad>"]),
    "m2m100": (m2m100, "", "en", ["</s>", "__zh__"]),
    "nllb": (nllb, "", "eng_Latn", ["</s>", "zho_Hans"]),
    "mbart": (mbart, "", "en_XX", ["zh_CN"]),
    "mbart50": (lambda *given: mbart(*given, hf.MBart50Tokenizer), "", "en_XX", ["</s>", "zh_CN"]),
    "t5": (t5, "translate English to Chinese: ", None, ["<pad>"]),
    "madlad": (madlad, "<2zh> ", None, ["<unk>"]),
    "t5-gated": (
        lambda *given: t5(*given, feed_forward_proj="gated-gelu", tie_word_embeddings=False),
        "translate English to Chinese: ",
        None,
        ["<pad>"],
    ),
}


@torch.no_grad()
def build(family, folder, pairs):
    """Saves the model in `folder`, and returns it with its tokenizer."""
    (scratch := folder / "scratch").mkdir(parents=True)
    tokenizer, config = FAMILIES[family][0](scratch, *map(list, zip(*pairs)))
    torch.manual_seed(0)
    model = hf.AutoModelForSeq2SeqLM.from_config(config).eval()
    if family == "t5-gated":
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight))
    for weight in model.parameters():  # biases and norms start plain, which would hide faults
        if weight.requires_grad:
            weight += torch.randn_like(weight) * 0.2
    if hasattr(model, "final_logits_bias"):
        model.final_logits_bias.normal_()
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return model, tokenizer
