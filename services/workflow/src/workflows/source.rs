//! Reading and checking the files in the home's `workflows/` folder. It needs no server.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use guildhall_config::{Config, ConfigError, ConfigErrors, Env, Home, Parsed, read_text};
use guildhall_proto::tools::ScriptFile;
use unicode_normalization::UnicodeNormalization;

use super::cases::file::case_name;
use super::file::{self, FOLDER, File, file_name};
use super::own_files::{self, CASES, is_litter};
use super::rules;
use crate::names::{NAME_RULE, is_name};

const MAX_FILES: usize = 200;

/// A workflow file as it is on disk.
pub struct FileOnDisk {
    pub name: String,
    pub text: Result<String, ConfigError>,
    /// The folder that its paths start from.
    folder: PathBuf,
}

/// A file with no fault, and the scripts and templates that it names.
pub struct Checked {
    pub parsed: Parsed<File>,
    pub own_files: Vec<ScriptFile>,
}

pub fn read_folder(home: &Home) -> Result<Vec<FileOnDisk>, ConfigError> {
    Ok(list(home)?.into_iter().map(|(name, path)| FileOnDisk::read(name, &path)).collect())
}

/// The paths in the folder that nothing loads, so that no file is passed over in silence.
pub fn unused(home: &Home, env: &Env) -> Result<Vec<String>, ConfigError> {
    let (folder, mut loaded, mut with_cases) = (home.root().join(FOLDER), BTreeSet::new(), BTreeSet::new());
    for FileOnDisk { name, text, .. } in read_folder(home)? {
        // What a faulty file would load is not known, and it has been named already.
        let Some(parsed) = text.ok().and_then(|text| file::parse(&text, env).ok()) else {
            loaded.extend([format!("{name}.json5"), name]);
            continue;
        };
        let own = own_files::read(&folder, &parsed.value).unwrap_or_default();
        loaded.extend(own.iter().filter_map(|file| Some(file.path.split('/').next()?.to_owned())));
        loaded.insert(format!("{name}.json5"));
        with_cases.insert(name);
    }
    let entries = |path: &str| {
        let names = std::fs::read_dir(folder.join(path)).into_iter().flatten().flatten().take(10 * MAX_FILES);
        names.map(|entry| own_files::plain(&entry.file_name().to_string_lossy())).filter(|name| !is_litter(name))
    };
    let mut unused = Vec::new();
    for top in entries("") {
        if !with_cases.contains(&top) {
            unused.extend((!loaded.contains(&top)).then_some(top));
            continue;
        }
        unused.extend(entries(&top).filter(|it| it != CASES && !loaded.contains(&top)).map(|it| format!("{top}/{it}")));
        let not_cases = entries(&format!("{top}/{CASES}")).filter(|name| case_name(name).is_none());
        unused.extend(not_cases.map(|name| format!("{top}/{CASES}/{name}")));
    }
    unused.sort();
    Ok(unused.into_iter().map(|path| format!("{FOLDER}/{path}")).collect())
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

impl FileOnDisk {
    pub fn read(name: String, path: &Path) -> Self {
        Self { name, text: read_text(path), folder: path.parent().unwrap_or(path).to_owned() }
    }

    pub fn checked(&self, config: &Config, env: &Env) -> Result<Checked, ConfigErrors> {
        let text = self.text.as_ref().map_err(|error| self.refusal(vec![error.clone()]))?;
        if !is_name(&self.name) {
            let message = format!("{:?} can't be a workflow's name", self.name);
            return Err(self.refusal(vec![ConfigError::new("invalid-workflow", message, NAME_RULE)]));
        }
        let parsed = file::parse(text, env).map_err(|errors| errors.in_file(file_name(&self.name)))?;
        let (mut faults, own_files) = match own_files::read(&self.folder, &parsed.value) {
            Ok(own_files) => (rules::faults(&parsed.value, &own_files, config), own_files),
            Err(fault) => (vec![fault], Vec::new()),
        };
        faults.dedup();
        for fault in &mut faults {
            fault.line = parsed.line_of(&fault.config_path);
        }
        if faults.is_empty() { Ok(Checked { parsed, own_files }) } else { Err(self.refusal(faults)) }
    }

    pub fn refusal(&self, errors: Vec<ConfigError>) -> ConfigErrors {
        ConfigErrors::new(errors, self.text.as_deref().unwrap_or_default()).in_file(file_name(&self.name))
    }
}

#[cfg(test)]
mod tests {
    use super::FileOnDisk;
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
        let source = FileOnDisk { name: "brief".into(), text: Ok(text), folder: "/nonexistent".into() };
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
            ("{row: \"{ticker}\"}", "\"{{ inputs.tikers }}\"", 8, "did you mean \"tickers\""),
            ("{row: \"{ticker}\"}", "\"{{ edit }}\"", 8, "there is no name \"edit\""),
            ("{row: \"{ticker}\"}", "\"{% for %}\"", 8, "syntax error"),
            ("prompt:", "when: \"raed | length > 0\", prompt:", 6, "did you mean \"read\""),
            ("prompt:", "when: \"item\", prompt:", 6, "there is no name \"item\""),
            ("\"read-feeds\"", "\"script\", command: \"python3 gone.py\"", 5, "there is no file workflows/gone.py"),
            ("\"read-feeds\"", "\"fetch\", source: \"wire\"", 5, "is a feed"),
            ("rss\"", "rss\", headers: {Authorization: \"Bearer abc\"}", 3, "set NAME in .env"),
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
