//! Reads an OpenClaw state folder or config. Nothing here writes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use guildhall_config::{ConfigErrors, parse_json5, read_text};
use serde_json::{Map, Value};

use super::database::Database;
use crate::Failure;

const CONFIG_NAMES: [&str; 2] = ["openclaw.json", "openclaw.json5"];
const MAX_INCLUDE_DEPTH: usize = 10;
const MAX_INCLUDES: usize = 1000;
const MAX_AGENT_FOLDERS: usize = 10_000;

#[derive(Default)]
pub struct Source {
    /// The state folder: for a lone config, the folder that it is in.
    pub folder: PathBuf,
    /// Whether the whole folder was named, and not just a file in it.
    pub is_folder: bool,
    /// With every `$include` filled in.
    pub config: Map<String, Value>,
    /// From the folder's `.env`.
    pub variables: BTreeMap<String, String>,
    /// Each job, after the name that the report gives it. `jobs::read` finds them.
    pub jobs: Vec<(String, Value)>,
    /// The database that all agents share, in the versions that have one.
    pub database: Option<Database>,
    pub agent_databases: BTreeMap<String, Database>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let path = path.canonicalize().map_err(|error| {
            Failure::cannot(format!(
                "can't read {}: {error}. Name OpenClaw's state folder or its config.",
                path.display()
            ))
        })?;
        let is_folder = path.is_dir();
        let file = match CONFIG_NAMES.iter().map(|name| path.join(name)).find(|file| file.exists()) {
            Some(file) => file,
            None if is_folder => {
                return Err(Failure::cannot(format!(
                    "{} has no openclaw.json; name the config file itself",
                    path.display()
                )));
            }
            None => path.clone(),
        };
        let folder = file.parent().unwrap_or(&path).to_owned();
        let mut includes = Includes { root: &folder, open: Vec::new(), count: 0 };
        let Value::Object(config) = includes.load(&file)? else {
            return Err(Failure::cannot(format!("{} is not an OpenClaw config, which is one object", file.display())));
        };
        let env_file = folder.join(".env");
        let variables = if env_file.is_file() { variables(&read_text(&env_file)?) } else { BTreeMap::new() };
        let database = Database::find(&folder, "state/openclaw.sqlite".to_owned());
        let agent_databases = agent_databases(&folder);
        Ok(Self { folder, is_folder, config, variables, jobs: Vec::new(), database, agent_databases })
    }

    /// Where a path that the config writes is now. The state folder may have been copied from another machine, so
    /// whatever was inside `.openclaw` is looked for inside it.
    pub fn locate(&self, written: &str, variable: impl Fn(&str) -> Option<String>) -> PathBuf {
        let (first, rest) = written.split_once('/').unwrap_or((written, ""));
        let name = first.strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
        let start = match name.map(|name| (name, variable(name).or_else(|| std::env::var(name).ok()))) {
            Some((_, Some(value))) => value,
            Some(("OPENCLAW_HOME" | "OPENCLAW_STATE_DIR", None)) => return self.folder.join(rest),
            _ => first.to_owned(),
        };
        let path = format!("{start}/{rest}");
        match (path.split_once("/.openclaw/"), path.strip_prefix("~/"), std::env::home_dir()) {
            (Some((_, inside)), _, _) => self.folder.join(inside.trim_start_matches('/')),
            (None, Some(rest), Some(home)) => home.join(rest),
            _ => self.folder.join(path),
        }
    }
}

fn agent_databases(folder: &Path) -> BTreeMap<String, Database> {
    let agents = std::fs::read_dir(folder.join("agents")).into_iter().flatten().flatten().take(MAX_AGENT_FOLDERS);
    let find = |id: String| {
        let database = Database::find(folder, format!("agents/{id}/agent/openclaw-agent.sqlite"))?;
        Some((id, database))
    };
    agents.filter_map(|agent| find(agent.file_name().to_string_lossy().into_owned())).collect()
}

pub fn json_file(path: &Path) -> Result<Value, Failure> {
    let text = read_text(path)?;
    Ok(parse_json5(&text).map_err(|error| ConfigErrors::new(vec![error], &text).in_file(path.display().to_string()))?)
}

struct Includes<'a> {
    root: &'a Path,
    /// The files that are being read, outermost first.
    open: Vec<PathBuf>,
    count: usize,
}

impl Includes<'_> {
    fn load(&mut self, file: &Path) -> Result<Value, Failure> {
        self.count += 1;
        if self.open.iter().any(|open| open == file) {
            return Err(Failure::cannot(format!("{} includes itself; remove that $include", file.display())));
        }
        if self.open.len() > MAX_INCLUDE_DEPTH || self.count > MAX_INCLUDES {
            return Err(Failure::cannot(format!(
                "$include goes over {MAX_INCLUDE_DEPTH} levels or {MAX_INCLUDES} files; merge some of them"
            )));
        }
        self.open.push(file.to_owned());
        let value = self.fill(json_file(file)?, file.parent().unwrap_or(self.root));
        self.open.pop();
        value
    }

    fn fill(&mut self, value: Value, folder: &Path) -> Result<Value, Failure> {
        let mut members = match value {
            Value::Array(entries) => return entries.into_iter().map(|entry| self.fill(entry, folder)).collect(),
            Value::Object(members) => members,
            plain => return Ok(plain),
        };
        let paths = match members.shift_remove("$include") {
            Some(Value::Array(paths)) => paths,
            path => path.into_iter().collect(),
        };
        let mut filled = Value::Null;
        for path in &paths {
            let found = path.as_str().and_then(|path| folder.join(path).canonicalize().ok());
            let Some(file) = found.filter(|file| file.starts_with(self.root)) else {
                let root = self.root.display();
                return Err(Failure::cannot(format!("the $include {path} is not a file inside {root}; copy it there")));
            };
            merge(&mut filled, self.load(&file)?);
        }
        if paths.is_empty() || !members.is_empty() {
            let siblings = members.into_iter().map(|(key, member)| Ok((key, self.fill(member, folder)?)));
            merge(&mut filled, siblings.collect::<Result<_, Failure>>()?);
        }
        Ok(filled)
    }
}

/// Objects merge, lists are joined, and anything else takes the later value.
fn merge(earlier: &mut Value, later: Value) {
    match (earlier, later) {
        (Value::Object(earlier), Value::Object(later)) => {
            later.into_iter().for_each(|(key, value)| merge(earlier.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(earlier), Value::Array(later)) => earlier.extend(later),
        (earlier, later) => *earlier = later,
    }
}

/// OpenClaw's `.env` expands nothing and allows spaces in a bare value, so our own reader would change some secrets.
fn variables(text: &str) -> BTreeMap<String, String> {
    let pairs = text.trim_start_matches('\u{feff}').lines().filter_map(|line| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        let value = value.trim();
        let quoted =
            ['"', '\'', '`'].into_iter().find_map(|quote| Some(value.strip_prefix(quote)?.rsplit_once(quote)?.0));
        let value = quoted.unwrap_or_else(|| value.split('#').next().unwrap_or(value).trim());
        (!value.is_empty()).then(|| (name.trim().to_owned(), value.to_owned()))
    });
    pairs.collect()
}
