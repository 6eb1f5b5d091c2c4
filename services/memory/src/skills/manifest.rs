//! Reading a SKILL.md, as OpenClaw and the Agent Skills format write it.

use guildhall_bounds::yaml;
use guildhall_config::parse_json5;
use serde_json::Value;

const MAX_BYTES: usize = 256_000;
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Manifest {
    pub name: String,
    /// One line.
    pub description: String,
    pub body: String,
    pub triggers: Vec<String>,
    /// Whether `/<name>` loads it.
    pub user_invocable: bool,
    /// Whether the prompt lists it.
    pub model_invocable: bool,
    pub primary_env: String,
    pub requires: Requirements,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Requirements {
    pub os: Vec<String>,
    pub bins: Vec<String>,
    pub any_bins: Vec<String>,
    pub env: Vec<String>,
    pub config: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ManifestError {
    #[error("SKILL.md is larger than {MAX_BYTES} bytes; move detail to other files in its folder")]
    TooLarge,
    #[error("SKILL.md has no frontmatter; start it with name and description between two lines of ---")]
    NoFrontmatter,
    #[error("SKILL.md's frontmatter is not YAML: {0}")]
    Yaml(String),
    #[error("SKILL.md has no description; add one to its frontmatter that says when to use the skill")]
    NoDescription,
    #[error("SKILL.md's name has more than {MAX_NAME_CHARS} characters; shorten it")]
    LongName,
}

/// A skill with no `name` takes its folder's.
pub fn parse(text: &str, folder: &str) -> Result<Manifest, ManifestError> {
    if text.len() > MAX_BYTES {
        return Err(ManifestError::TooLarge);
    }
    let (frontmatter, body) = split(text).ok_or(ManifestError::NoFrontmatter)?;
    // A copy from a web page has spaces that YAML doesn't take for spaces.
    let frontmatter = &frontmatter.replace('\u{a0}', " ");
    let front: Value = yaml::from_str(frontmatter)
        .or_else(|error| yaml::from_str(&with_description_as_block(frontmatter)).map_err(|_| error))
        .map_err(|error| ManifestError::Yaml(error.to_string()))?;
    let name = line(&front["name"]).unwrap_or_else(|| folder.to_owned());
    if name.chars().count() > MAX_NAME_CHARS {
        return Err(ManifestError::LongName);
    }
    let metadata = structured(&front["metadata"]);
    let openclaw = structured(metadata.get("openclaw").unwrap_or(&metadata["clawdbot"]));
    let requires = if flag(&openclaw["always"]) == Some(true) { &Value::Null } else { &openclaw["requires"] };
    Ok(Manifest {
        name,
        description: line(&front["description"])
            .ok_or(ManifestError::NoDescription)?
            .chars()
            .take(MAX_DESCRIPTION_CHARS)
            .collect(),
        body: body.trim().to_owned(),
        triggers: [&front, &metadata, &openclaw].iter().flat_map(|it| list(&it["triggers"])).collect(),
        user_invocable: flag(&front["user-invocable"]).unwrap_or(true),
        model_invocable: !flag(&front["disable-model-invocation"]).unwrap_or(false),
        primary_env: line(&openclaw["primaryEnv"]).unwrap_or_default(),
        requires: Requirements {
            os: list(&openclaw["os"]),
            bins: list(&requires["bins"]),
            any_bins: list(&requires["anyBins"]),
            env: list(&requires["env"]),
            config: list(&requires["config"]),
        },
    })
}

/// The frontmatter keeps its opening line, so that YAML errors give the file's own line numbers.
fn split(text: &str) -> Option<(&str, &str)> {
    let mut end = 0;
    let mut lines = text.split_inclusive('\n').map(|line| {
        end += line.len();
        (line.trim_end(), end - line.len(), end)
    });
    lines.find(|(line, ..)| !line.is_empty()).filter(|(line, ..)| *line == "---")?;
    let (_, start, end) = lines.find(|(line, ..)| *line == "---")?;
    Some((&text[..start], &text[end..]))
}

/// Many published skills have `description: Use when: ...`, which other clients accept and YAML does not.
fn with_description_as_block(frontmatter: &str) -> String {
    frontmatter.replacen("\ndescription: ", "\ndescription: >\n ", 1)
}

/// The Agent Skills format allows only strings in `metadata`, so JSON is often given as one.
fn structured(value: &Value) -> Value {
    value.as_str().and_then(|json| parse_json5(json).ok()).unwrap_or_else(|| value.clone())
}

fn line(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => guildhall_text::one_line(text),
        Value::Number(number) => number.to_string(),
        _ => return None,
    };
    Some(text).filter(|text| !text.is_empty())
}

fn list(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().filter_map(line).collect(),
        Value::String(text) => text.split(',').filter_map(|item| line(&item.into())).collect(),
        _ => Vec::new(),
    }
}

fn flag(value: &Value) -> Option<bool> {
    match value.as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("true" | "yes" | "on") => Some(true),
        Some("false" | "no" | "off") => Some(false),
        _ => value.as_bool(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn with(frontmatter: &str) -> Result<Manifest, ManifestError> {
        parse(&format!("---\n{frontmatter}\n---\n\nSteps.\n---\nMore.\n"), "folder")
    }

    #[test]
    fn requirements_are_read_in_every_form_that_skills_write_them() {
        for metadata in [
            r#"{"openclaw": {"requires": {"bins": ["gh"]}}}"#,
            r#"{"clawdbot":{"requires":{"bins":["gh"]}}}"#,
            "\n  {\n    \"openclaw\":\n      { \"requires\": { \"bins\": [\"gh\"], }, },\n  }",
            "\n  openclaw:\n    requires:\n      bins:\n        - gh",
            r#"'{openclaw: {requires: {bins: ["gh"]}}}'"#,
        ] {
            let manifest = with(&format!("description: d\nmetadata: {metadata}")).unwrap();
            assert_eq!(manifest.requires.bins, ["gh"], "{metadata}");
            assert_eq!((manifest.name.as_str(), manifest.body.as_str()), ("folder", "Steps.\n---\nMore."));
        }
    }

    #[test]
    fn a_description_is_one_line_and_may_hold_a_colon() {
        assert_eq!(with("description: Use when: asked\nname: n").unwrap().description, "Use when: asked");
        assert_eq!(with("description:\u{a0}pasted").unwrap().description, "pasted");
        assert_eq!(with("description: |\n  one\n  two").unwrap().description, "one two");
    }

    #[test]
    fn what_is_wrong_is_named() {
        assert_eq!(parse("# Title\n", "folder"), Err(ManifestError::NoFrontmatter));
        assert_eq!(with("name: n"), Err(ManifestError::NoDescription));
        assert!(with("description: d\nname: a: b").unwrap_err().to_string().contains("line 3"));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(128))]

        #[test]
        fn any_frontmatter_gives_a_one_line_description_or_a_reason(
            text in "(description: |metadata: |name: |\n|  |---|[가a\\[\\]{}:&*'\"|>-]){0,24}",
        ) {
            if let Ok(manifest) = with(&text) {
                prop_assert!(!manifest.description.is_empty() && !manifest.description.contains('\n'));
            }
        }
    }

    #[test]
    fn aliases_that_multiply_break_only_their_skill() {
        let aliases = format!("description: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(40_000));
        assert!(with(&aliases).unwrap_err().to_string().contains("aliases expand"));
    }

    #[test]
    fn fuzz_manifests() {
        let manifest = "---\nname: &n a\ndescription: Use when: asked\ntriggers: [*n, b]\n\
                        metadata: '{openclaw: {requires: {bins: [\"gh\"]}}}'\n---\nSteps.\n";
        guildhall_fuzz::fuzz(&[manifest], |text| {
            assert!(!parse(text, "a").is_ok_and(|it| it.description.contains('\n')));
        });
    }
}
