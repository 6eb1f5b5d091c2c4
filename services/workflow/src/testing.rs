//! What the unit tests share.

use guildhall_config::{Config, Document, Env};

pub fn env() -> Env {
    Env::from_pairs::<&str, &str>([])
}

pub fn config(text: &str) -> Config {
    Document::parse(text, &env()).unwrap().config
}

pub fn at(time: &str) -> jiff::Timestamp {
    time.parse().unwrap()
}
