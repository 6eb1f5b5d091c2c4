//! A model hub on loopback. Its encoders have one layer that adds up the words of a text.
//! `dog` and `강아지` mean the same to the embedding model, and the reranker gives every passage the same score.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::Path;
use axum::routing::get;
use guildhall_tests::{Gate, json};

const EMBEDDER: &str = "/ibm-granite/granite-embedding-107m-multilingual/resolve/main/{file}";
const RERANKER: &str = "/cross-encoder/mmarco-mMiniLMv2-L12-H384-v1/resolve/main/{file}";
const SPECIALS: [&str; 4] = ["<s>", "<pad>", "</s>", "<unk>"];
const WORDS: [(&str, [f32; 4]); 3] =
    [("▁dog", [1.0, -1.0, 0.0, 0.0]), ("▁강아지", [1.0, -1.0, 0.0, 0.0]), ("▁세금", [0.0, 0.0, 1.0, -1.0])];

pub struct Hub {
    pub url: String,
    /// No file is served until it opens.
    pub gate: Gate,
    downloads: Arc<AtomicUsize>,
}

impl Hub {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let hub = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            gate: Gate::new(),
            downloads: Arc::default(),
        };
        let serve = |prefix: &'static str| {
            let (gate, downloads) = (hub.gate.clone(), hub.downloads.clone());
            get(async move |Path(name): Path<String>| {
                gate.opened().await;
                downloads.fetch_add(1, Ordering::Relaxed);
                file(&name, prefix)
            })
        };
        let routes = axum::Router::new().route(EMBEDDER, serve("")).route(RERANKER, serve("roberta."));
        tokio::spawn(axum::serve(listener, routes).into_future());
        hub
    }

    pub fn downloads(&self) -> usize {
        self.downloads.load(Ordering::Relaxed)
    }
}

/// `prefix` is what the names of the model's weights begin with.
pub fn file(name: &str, prefix: &str) -> Vec<u8> {
    let vocabulary: Vec<_> =
        SPECIALS.into_iter().chain(WORDS.map(|(word, _)| word)).map(|word| json!([word, -1.0])).collect();
    let special = |(word, id): (&str, u32)| json!({ "id": id, "content": word, "special": true, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false });
    let json = match name {
        "config.json" => {
            json!({ "hidden_size": 4, "num_attention_heads": 1, "num_hidden_layers": 1, "layer_norm_eps": 1e-12, "pad_token_id": 1 })
        }
        "tokenizer.json" => json!({
            "added_tokens": SPECIALS.into_iter().zip(0..).map(special).collect::<Vec<_>>(),
            "pre_tokenizer": { "type": "Metaspace", "replacement": "▁", "add_prefix_space": true },
            "model": { "type": "Unigram", "vocab": vocabulary, "unk_id": 3 },
        }),
        _ => return weights(prefix),
    };
    json.to_string().into_bytes()
}

fn weights(prefix: &str) -> Vec<u8> {
    let part = |name: &str, shape: Vec<usize>, value: f32| {
        [
            (format!("{name}.weight"), vec![value; shape.iter().product()], shape.clone()),
            (format!("{name}.bias"), vec![0.0; shape[0]], vec![shape[0]]),
        ]
    };
    let mut tensors = vec![(
        format!("{prefix}embeddings.word_embeddings.weight"),
        [[0.0; 4]; SPECIALS.len()].into_iter().chain(WORDS.map(|it| it.1)).flatten().collect(),
        vec![SPECIALS.len() + WORDS.len(), 4],
    )];
    tensors.extend(part(&format!("{prefix}embeddings.position_embeddings"), vec![514, 4], 0.0));
    tensors.extend(part(&format!("{prefix}embeddings.token_type_embeddings"), vec![1, 4], 0.0));
    for name in ["embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"] {
        tensors.extend(part(&format!("{prefix}{name}.LayerNorm"), vec![4], 1.0));
    }
    for name in "attention.self.query attention.self.key attention.self.value attention.output.dense intermediate.dense output.dense".split(' ') {
        let [mut weight, bias] = part(&format!("{prefix}encoder.layer.0.{name}"), vec![4, 4], 0.0);
        if ["attention.self.value", "attention.output.dense"].contains(&name) {
            weight.1.iter_mut().step_by(5).for_each(|diagonal| *diagonal = 1.0);
        }
        tensors.extend([weight, bias]);
    }
    tensors.extend([part("classifier.dense", vec![4, 4], 0.0), part("classifier.out_proj", vec![1, 4], 0.0)].concat());

    let (mut header, mut data) = (json!({}), Vec::new());
    for (name, values, shape) in tensors {
        let start = data.len();
        // A BF16 is the upper half of an F32.
        data.extend(values.into_iter().flat_map(|value: f32| ((value.to_bits() >> 16) as u16).to_le_bytes()));
        header[name] = json!({ "dtype": "BF16", "shape": shape, "data_offsets": [start, data.len()] });
    }
    let header = header.to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat()
}
