//! The models that run in this process.

use guildhall_hub::Model;

pub const EMBEDDER: Model = Model {
    name: "ibm-granite/granite-embedding-107m-multilingual",
    files: &["config.json", "tokenizer.json", "model.safetensors"],
};
pub const RERANKER: Model =
    Model { name: "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1", files: &["config.json", "model.safetensors"] };
/// The median cosine of a question and a passage taken at random, in the recall test.
pub const UNRELATED: f32 = 0.58;
