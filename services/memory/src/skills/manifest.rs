//! Reading a SKILL.md, as OpenClaw and the Agent Skills format write it.

use guildhall_config::parse_json5;
use serde_json::Value;

use super::frontmatter::{self, Frontmatter};

const MAX_BYTES: usize = 256_000;
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;
/// A description that is taken from the instructions is cut sooner.
const MAX_OPENING_CHARS: usize = 300;
/// The places in `metadata` whose requirements keep a skill out of the prompt.
const GATING: [&str; 2] = ["openclaw", "clawdbot"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Manifest {
    pub name: String,
    /// One line.
    pub description: String,
    /// Whether the frontmatter gives the description. Otherwise it is how the instructions begin.
    pub is_described: bool,
    pub body: String,
    pub triggers: Vec<String>,
    /// Whether `/<name>` loads it.
    pub user_invocable: bool,
    /// Whether the prompt lists it.
    pub model_invocable: bool,
    pub primary_env: String,
    pub requires: Requirements,
    /// The hosts that it declares, as they are written.
    pub hosts: Vec<String>,
    /// The address of its API, if it gives one.
    pub api_base: String,
    /// Programs, each with a command that installs it.
    pub installers: Vec<(String, String)>,
    /// The keys whose values could not be read.
    pub unread: Vec<&'static str>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Requirements {
    /// Whether the skill is left out until the programs, variables and config are there.
    pub are_gates: bool,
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
    #[error("SKILL.md has no description and no instructions; say in it when to use the skill, and how")]
    Empty,
}

/// A skill with no `name`, or an unusable one, takes its folder's.
pub fn parse(text: &str, folder: &str) -> Result<Manifest, ManifestError> {
    if text.len() > MAX_BYTES {
        return Err(ManifestError::TooLarge);
    }
    let Frontmatter { keys: front, unread, body } = frontmatter::read(text);
    let metadata = structured(&front["metadata"]);
    let (own, is_gating) = own_section(&metadata);
    let places = [&own, &metadata, &front];
    let first = |key: &str| places.iter().map(|place| &place[key]).find(|it| !it.is_null()).unwrap_or(&Value::Null);
    let requires = first("requires");
    let any_of = |keys: &[&str]| keys.iter().flat_map(|key| names(&requires[*key])).collect::<Vec<_>>();
    let is_name = |it: &String| it.chars().count() <= MAX_NAME_CHARS && !it.contains(char::is_control);
    let given = line(&front["description"]).or_else(|| line(&front["summary"]));
    Ok(Manifest {
        name: line(&front["name"]).filter(is_name).unwrap_or(folder.to_owned()),
        is_described: given.is_some(),
        description: match given {
            Some(given) => given.chars().take(MAX_DESCRIPTION_CHARS).collect(),
            None => opening(&body).ok_or(ManifestError::Empty)?,
        },
        triggers: places.iter().rev().flat_map(|place| list(&place["triggers"])).collect(),
        user_invocable: flag(&front["user-invocable"]).unwrap_or(true),
        model_invocable: !flag(&front["disable-model-invocation"]).unwrap_or(false),
        primary_env: line(first("primaryEnv")).unwrap_or_default(),
        requires: Requirements {
            are_gates: is_gating && flag(&own["always"]) != Some(true) && !own["requires"].is_null(),
            os: list(&own["os"]),
            bins: any_of(&["bins", "binaries"]),
            any_bins: any_of(&["anyBins"]),
            env: any_of(&["env"]),
            // Many skills name files here, which are no keys of the config.
            config: any_of(&["config"]).into_iter().filter(|it| !it.contains('/') && !it.ends_with(".json")).collect(),
        },
        hosts: places.into_iter().chain([requires]).flat_map(declared_hosts).collect(),
        api_base: line(first("api_base")).unwrap_or_default(),
        installers: first("install").as_array().into_iter().flatten().flat_map(installers).collect(),
        unread,
        body,
    })
}

/// OpenClaw has had several names, and its forks have their own. Also says whether the section's requirements are gates.
fn own_section(metadata: &Value) -> (Value, bool) {
    if let Some(section) = GATING.iter().find_map(|name| metadata.get(name)) {
        return (structured(section), true);
    }
    let mut sections = metadata.as_object().into_iter().flat_map(|all| all.values()).map(structured);
    let is_own = |it: &Value| ["requires", "primaryEnv", "install", "api_base"].iter().any(|key| it.get(key).is_some());
    (sections.find(is_own).unwrap_or_default(), false)
}

/// The first paragraph of prose, after the title.
fn opening(body: &str) -> Option<String> {
    let lines = body.lines().map(str::trim).take_while(|line| !line.starts_with("```"));
    let title = lines.clone().find_map(|line| line.strip_prefix('#')).map(|it| it.trim_start_matches('#').trim());
    let is_prose = |line: &&str| line.contains(char::is_alphanumeric) && !line.starts_with(['#', '<', '!', '[', '|']);
    let prose: Vec<&str> = lines.skip_while(|line| !is_prose(line)).take_while(is_prose).collect();
    let prose = prose.iter().map(|line| line.trim_start_matches('>')).collect::<Vec<_>>().join(" ");
    let parts: Vec<&str> = title.into_iter().chain([prose.as_str()]).filter(|part| !part.is_empty()).collect();
    (!parts.is_empty()).then(|| guildhall_text::excerpt(&parts.join(": "), MAX_OPENING_CHARS))
}

/// There is no standard key for these, so each of the usual ones is read.
fn declared_hosts(place: &Value) -> Vec<String> {
    let networks = [&place["network"], &place["permissions"]["network"]];
    let keys = ["outbound", "hosts", "domains", "allow", "allowed_hosts"];
    networks
        .into_iter()
        .flat_map(|network| keys.map(|key| &network[key]))
        .chain(networks)
        .chain([&place["hosts"]])
        .flat_map(list)
        .collect()
}

/// Only the kinds that an agent can run in its sandbox.
fn installers(spec: &Value) -> Vec<(String, String)> {
    let command = match (spec["kind"].as_str(), names(&spec["package"]).first()) {
        (Some("node" | "npm"), Some(package)) => format!("npm install -g {package}"),
        (Some("uv"), Some(package)) => format!("uv tool install {package}"),
        (Some("pip" | "python"), Some(package)) => format!("pip install {package}"),
        _ => return Vec::new(),
    };
    names(&spec["bins"]).into_iter().map(|program| (program, command.clone())).collect()
}

/// The first word of each entry, so that `python3 >= 3.10` and `{ name: KEY }` are names too.
fn names(value: &Value) -> Vec<String> {
    let named = value.as_array().into_iter().flatten().filter(|entry| flag(&entry["required"]) != Some(false));
    let entries = list(value).into_iter().chain(named.filter_map(|entry| line(&entry["name"])));
    entries.filter_map(|entry| Some(guildhall_text::first_bytes(entry.split(' ').next()?, 100).to_owned())).collect()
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
    fn a_description_is_the_words_that_were_written_whatever_yaml_makes_of_them() {
        for (written, read) in [
            ("description: Use when: asked", "Use when: asked"),
            ("description:\u{a0}pasted", "pasted"),
            ("description: |\n  one\n  two", "one two"),
            ("description: [Beta] Sums rows", "[Beta] Sums rows"),
            ("description: Posts to #news", "Posts to #news"),
            ("description: Sums # a comment", "Sums"),
            ("description: \"Says \"hi\" twice\"", "Says \"hi\" twice"),
            ("description: 'It's quick'", "It's quick"),
            ("description: `gh` for issues", "`gh` for issues"),
            ("description: one\ntwo, not indented", "one two, not indented"),
            ("description:\n  Use when: asked", "Use when: asked"),
            ("Description:요약을 만든다", "요약을 만든다"),
            ("description: first\nargument-hint: [file] [page]\nname: twice", "first"),
        ] {
            let manifest = with(&format!("name: n\n{written}\nuser-invocable: false")).unwrap();
            let found = (manifest.name.as_str(), manifest.description.as_str(), manifest.user_invocable);
            assert_eq!(found, ("n", read, false), "{written}");
        }
    }

    #[test]
    fn frontmatter_is_found_without_its_dashes_and_after_a_title() {
        for text in [
            "name: n\ndescription: d\n---\nSteps.",
            "---\nname: n\ndescription: d\n\nSteps.",
            "---\nname: n\ndescription: d\n\n# Title\n\n---\nSteps.",
            "<!-- generated -->\n# Title\n\n---\nname: n\ndescription: d\n---\nSteps.",
            "---\nname: n\n\n# A comment\n\ndescription: d\n---\nSteps.",
            "\n----- \n  name: n\n  description: d\n-----\nSteps.",
        ] {
            let manifest = parse(text, "folder").unwrap();
            assert_eq!((manifest.name.as_str(), manifest.description.as_str()), ("n", "d"), "{text}");
            assert!(manifest.body.ends_with("Steps.") && !manifest.body.contains("name:"), "{text}");
        }
    }

    #[test]
    fn with_no_description_the_opening_words_stand_in() {
        let manifest =
            parse("# Tides\n\n![logo](a.png)\n\n> Tells the tides\nof a port.\n\n---\nMore.", "tide").unwrap();
        assert_eq!(
            (manifest.name.as_str(), manifest.description.as_str()),
            ("tide", "Tides: Tells the tides of a port.")
        );
        assert_eq!(parse("---\nname: n\n---\n", "folder"), Err(ManifestError::Empty));
    }

    #[test]
    fn one_bad_key_spoils_no_other_and_is_named() {
        let gh = r#"{"openclaw": {"requires": {"bins": ["gh"]}}"#;
        for metadata in [gh.to_owned(), format!("{gh}}}}}"), format!("\n{gh}}}")] {
            assert_eq!(with(&format!("description: a: b\nmetadata: {metadata}")).unwrap().requires.bins, ["gh"]);
        }
        let manifest = with("description: d\nmetadata: {{[\ntriggers: [go]").unwrap();
        assert_eq!((manifest.unread, manifest.triggers), (vec!["metadata"], vec!["go".to_owned()]));
    }

    #[test]
    fn requirements_under_another_name_are_read_and_are_no_gates() {
        for keys in ["metadata: {moltbot: {requires: {env: [K]}}}", "requires:\n  env:\n    - name: K"] {
            let requires = with(&format!("description: d\n{keys}")).unwrap().requires;
            assert_eq!((requires.env, requires.are_gates), (vec!["K".to_owned()], false));
        }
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
    fn aliases_that_multiply_are_not_expanded() {
        let aliases = format!("description: &a {}\ntriggers: [{}]", "x".repeat(100_000), "*a,".repeat(40_000));
        assert_eq!(with(&aliases).unwrap().unread, ["triggers"]);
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
