//! What every command is handed.

use guildhall_config::{Document, Env, Home};
use guildhall_doctor::{Checks, HomeAccess};
use guildhall_rpc::{Addresses, Clients, Credentials};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Failure, applications, output};

pub struct Cli {
    /// Whether to print for a script rather than a person.
    pub json: bool,
    home: Home,
}

impl Cli {
    pub fn new(json: bool) -> Result<Self, Failure> {
        let chosen = std::env::var_os("GUILDHALL_HOME").filter(|path| !path.is_empty()).map(Into::into);
        let root = chosen.or_else(|| Some(std::env::home_dir()?.join(".guildhall")));
        let root = root.ok_or_else(|| Failure::cannot("this user has no home folder; set GUILDHALL_HOME"))?;
        Ok(Self { json, home: Home::new(root) })
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// Whether this runs in a container of the compose stack, as `./guildhall` does.
    pub fn is_under_compose(&self) -> bool {
        std::env::var_os("GUILDHALL_HOST_HOME").is_some()
    }

    /// What a person types to run a command.
    pub fn own_name(&self) -> &'static str {
        if self.is_under_compose() { "./guildhall" } else { "guildhall" }
    }

    /// The process's variables over the home's `.env`.
    pub fn env(&self) -> Result<Env, Failure> {
        Ok(Env::load(&self.home)?)
    }

    /// The home's config file, read from disk.
    pub fn document(&self) -> Result<Document, Failure> {
        Ok(Document::load(&self.home, &self.env()?)?)
    }

    /// The services, called with `GUILDHALL_TOKEN`.
    pub fn clients(&self) -> Result<Clients, Failure> {
        let env = self.env()?;
        Ok(Clients::new(&Addresses::from_env(&env), &Credentials::from_env(&env)?.operator)?)
    }

    /// The checks of `doctor`, for this home.
    pub fn checks(&self, access: HomeAccess) -> Checks {
        Checks { home: self.home.clone(), access, applications: applications::CHECKS }
    }

    /// Prints a report: the value under `--json`, else the text.
    pub fn show(&self, value: &impl Serialize, text: impl FnOnce() -> String) {
        if self.json { output::json(value) } else { output::line(text()) }
    }

    /// Like [`Self::show`], for a message that is converted only under `--json`.
    pub fn show_message<M>(&self, message: &M, to_json: fn(&M) -> Value, text: impl FnOnce() -> String) {
        if self.json { output::json(&to_json(message)) } else { output::line(text()) }
    }

    /// Like [`Self::show_message`], for a list under one key.
    pub fn show_list<M>(&self, key: &str, list: &[M], to_json: fn(&M) -> Value, text: impl FnOnce() -> String) {
        if self.json {
            output::json(&json!({ key: list.iter().map(to_json).collect::<Value>() }));
        } else {
            output::line(text());
        }
    }
}

/// A request that may take minutes on a large store.
pub fn patient<T>(message: T) -> tonic::Request<T> {
    let mut request = tonic::Request::new(message);
    request.set_timeout(std::time::Duration::from_mins(15));
    request
}
