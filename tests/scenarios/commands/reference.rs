//! The pages that `make reference` writes.

use std::collections::HashSet;

use guildhall_tests::{Site, Value, project};
use regex::Regex;

#[tokio::test]
async fn the_reference_pages_are_current_and_describe_everything() {
    for page in ["commands", "config"] {
        // It exits 1, and names them, if a command, a flag or a key has no description.
        let written = Site::new().cli(&["reference", page]).await;
        assert_eq!((written.code, written.stderr.as_str()), (0, ""));
        let saved = std::fs::read_to_string(project(&format!("docs/reference/{page}.md"))).unwrap();
        assert!(saved == written.stdout, "docs/reference/{page}.md is out of date; run `make reference`");
    }
}

fn keys_in(schema: &Value) -> Vec<&String> {
    let own = schema["properties"].as_object().into_iter().flat_map(|keys| keys.keys());
    let inner = schema.as_object().into_iter().flat_map(|object| object.values());
    own.chain(inner.chain(schema.as_array().into_iter().flatten()).flat_map(keys_in)).collect()
}

#[tokio::test]
async fn the_config_reference_has_every_key_of_the_schema_and_each_link_has_one_heading() {
    let site = Site::new();
    let (schema, page) =
        (site.cli(&["config", "schema"]).await.json(), site.cli(&["reference", "config"]).await.stdout);
    let missing: Vec<_> =
        keys_in(&schema).into_iter().filter(|key| !page.contains(&format!("\n| `{key}` |"))).collect();
    assert!(keys_in(&schema).len() > 100 && missing.is_empty(), "{missing:?}");

    let mut anchors = HashSet::new();
    for heading in page.lines().filter(|line| line.starts_with("##")) {
        let anchor = heading.to_lowercase().replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "");
        assert!(anchors.insert(anchor), "{heading} has the anchor of another heading");
    }
    for link in Regex::new(r"\]\(#(.*?)\)").unwrap().captures_iter(&page) {
        assert!(anchors.contains(&link[1]), "nothing is headed {}", &link[1]);
    }
}
