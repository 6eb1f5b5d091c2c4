//! A model hub on loopback that serves an encoder of no layers. It reads only a text's first word, and `dog` and `강아지`
//! mean the same to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::Path;
use guildhall_tests::{Gate, json};

const ROUTE: &str = "/ibm-granite/granite-embedding-107m-multilingual/resolve/main/{file}";
const WORDS: [(&str, [f32; 4]); 4] = [
    ("[UNK]", [0.0; 4]),
    ("dog", [1.0, -1.0, 0.0, 0.0]),
    ("강아지", [1.0, -1.0, 0.0, 0.0]),
    ("세금", [0.0, 0.0, 1.0, -1.0]),
];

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
        let (gate, downloads) = (hub.gate.clone(), hub.downloads.clone());
        let serve = async move |Path(name): Path<String>| {
            gate.opened().await;
            downloads.fetch_add(1, Ordering::Relaxed);
            file(&name)
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().route(ROUTE, axum::routing::get(serve))).into_future());
        hub
    }

    pub fn downloads(&self) -> usize {
        self.downloads.load(Ordering::Relaxed)
    }
}

pub fn file(name: &str) -> Vec<u8> {
    let vocabulary: serde_json::Map<_, _> =
        WORDS.iter().zip(0..).map(|((word, _), id)| ((*word).to_owned(), json!(id))).collect();
    let json = match name {
        "config.json" => {
            json!({ "hidden_size": 4, "num_attention_heads": 1, "num_hidden_layers": 0, "layer_norm_eps": 1e-12, "pad_token_id": 1 })
        }
        "tokenizer.json" => json!({
            "pre_tokenizer": { "type": "Whitespace" },
            "model": { "type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]" },
        }),
        _ => return weights(),
    };
    json.to_string().into_bytes()
}

fn weights() -> Vec<u8> {
    let (mut header, mut data) = (json!({}), Vec::new());
    for (name, shape, values) in [
        ("word_embeddings.weight", vec![WORDS.len(), 4], WORDS.iter().flat_map(|(_, vector)| *vector).collect()),
        ("position_embeddings.weight", vec![514, 4], vec![0.0; 514 * 4]),
        ("token_type_embeddings.weight", vec![1, 4], vec![0.0; 4]),
        ("LayerNorm.weight", vec![4], vec![1.0; 4]),
        ("LayerNorm.bias", vec![4], vec![0.0; 4]),
    ] {
        let start = data.len();
        // A BF16 is the upper half of an F32.
        data.extend(values.into_iter().flat_map(|value: f32| ((value.to_bits() >> 16) as u16).to_le_bytes()));
        header[format!("embeddings.{name}")] =
            json!({ "dtype": "BF16", "shape": shape, "data_offsets": [start, data.len()] });
    }
    let header = header.to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat()
}
