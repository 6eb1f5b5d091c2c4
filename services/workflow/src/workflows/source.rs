//! Reading and checking the files in the home's `workflows/` folder. It needs no server.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use guildhall_config::{Config, ConfigError, ConfigErrors, Env, Home, Parsed, read_text};
use unicode_normalization::UnicodeNormalization;

use super::file::{self, FOLDER, File, file_name};
use super::rules;
use crate::names::{NAME_RULE, is_name};

const MAX_FILES: usize = 200;

/// A workflow file as it is on disk.
pub struct Source {
    pub name: String,
    pub text: Result<String, ConfigError>,
}

pub fn read_folder(home: &Home) -> Result<Vec<Source>, ConfigError> {
    Ok(list(home)?.into_iter().map(|(name, path)| Source { name, text: read_text(&path) }).collect())
}

/// Each workflow's name and file.
pub fn list(home: &Home) -> Result<BTreeMap<String, PathBuf>, ConfigError> {
    let folder = home.root().join(FOLDER);
    let unreadable = |error: std::io::Error| {
        ConfigError::new("unreadable", format!("can't read {}: {error}", folder.display()), "let this user read it")
    };
    let entries = match std::fs::read_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeMap::new()),
        entries => entries.map_err(unreadable)?,
    };
    let mut files = BTreeMap::new();
    for entry in entries {
        let entry = entry.map_err(unreadable)?;
        let name: String = entry.file_name().to_string_lossy().nfc().collect();
        // Editors and file systems leave hidden files beside the real ones.
        if let Some(name) = name.strip_suffix(".json5").filter(|name| !name.starts_with('.')) {
            files.insert(name.to_owned(), entry.path());
        }
        if files.len() > MAX_FILES {
            return Err(ConfigError::new("too-large", format!("{FOLDER}/ has over {MAX_FILES} files"), "remove some"));
        }
    }
    Ok(files)
}

impl Source {
    pub fn checked(&self, config: &Config, env: &Env) -> Result<Parsed<File>, ConfigErrors> {
        let text = self.text.as_ref().map_err(|error| self.refusal(vec![error.clone()]))?;
        if !is_name(&self.name) {
            let message = format!("{:?} can't be a workflow's name", self.name);
            return Err(self.refusal(vec![ConfigError::new("invalid-workflow", message, NAME_RULE)]));
        }
        let parsed = file::parse(text, env).map_err(|errors| errors.in_file(file_name(&self.name)))?;
        let mut faults = rules::faults(&parsed.value, config);
        faults.dedup();
        for fault in &mut faults {
            fault.line = parsed.line_of(&fault.config_path);
        }
        if faults.is_empty() { Ok(parsed) } else { Err(self.refusal(faults)) }
    }

    pub fn refusal(&self, errors: Vec<ConfigError>) -> ConfigErrors {
        ConfigErrors::new(errors, self.text.as_deref().unwrap_or_default()).in_file(file_name(&self.name))
    }
}

#[cfg(test)]
mod tests {
    use super::Source;
    use crate::testing::{config, env};

    const SOUND: &str = r#"{
      inputs: {tickers: ["A"]},
      sources: [{name: "wire", url: "https://news.example/rss"}],
      steps: [
        {id: "read", code: "read-feeds"},
        {id: "edit", agent: "ada", prompt: "Pick.", tools: ["read"], inputs: ["read"]},
        {id: "check", code: "validate", inputs: ["edit"]},
        {id: "page", code: "render", inputs: ["check"], template: {row: "{ticker}"}},
      ],
      output: {type: "array", items: {properties: {ticker: {type: "string"}}}},
      validators: [{rule: "one-of", field: "ticker", input: "tickers"}],
      schedule: {cron: "0 8 * * *"},
      delivery: {to: "owner"},
    }"#;

    fn faults(text: String) -> Vec<(u32, String)> {
        let source = Source { name: "brief".into(), text: Ok(text) };
        let errors = source.checked(&config("{agents: {list: [{id: 'ada'}]}}"), &env()).err().into_iter().flatten();
        errors.map(|error| (error.line.unwrap(), error.to_string())).collect()
    }

    #[test]
    fn a_sound_file_has_no_fault_however_it_was_saved() {
        assert_eq!(faults(SOUND.into()), []);
        assert_eq!(faults(format!("\u{feff}{}", SOUND.replace('\n', "\r\n"))), []);
    }

    #[test]
    fn each_fault_is_refused_at_its_line() {
        let cases = [
            ("read-feeds", "read-feed", 5, "did you mean \"read-feeds\""),
            ("agent: \"ada\"", "agent: \"adda\"", 6, "did you mean \"ada\""),
            ("prompt:", "promt:", 6, "did you mean `prompt`"),
            ("tools: [\"read\"]", "tools: [\"exec\"]", 6, "can only take tools away"),
            ("inputs: [\"read\"]", "inputs: [\"page\"]", 6, "no earlier artifact \"page\""),
            ("\"validate\",", "\"validate\", hours: 3,", 7, "`hours` does nothing"),
            ("inputs: [\"check\"]", "inputs: [\"edit\"]", 8, "only a validated output"),
            ("{ticker}", "{tickr}", 8, "did you mean \"ticker\""),
            ("type: \"string\"", "type: \"text\"", 10, "not a JSON Schema"),
            ("input: \"tickers\"", "input: \"watchlist\"", 11, "no list in `inputs`"),
            ("0 8 * * *", "0 25 * * *", 12, "not a cron expression"),
            ("to: \"owner\"", "to: \"news\"", 13, "no delivery target"),
        ];
        for (sound, faulty, line, said) in cases {
            let found = faults(SOUND.replacen(sound, faulty, 1));
            assert!(matches!(&found[..], [(at, text)] if *at == line && text.contains(said)), "{faulty}: {found:?}");
        }
    }
}
