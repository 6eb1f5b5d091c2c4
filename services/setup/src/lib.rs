//! Guided set-up. It calls the gRPC APIs as the operator; the CLI and the console only ask and show.
//!
//! It stores nothing of its own. The step that is due follows from the config and the services, so set-up can be left
//! in one place and resumed in another.

mod bot;
mod model;
mod owner;
pub mod patches;
mod progress;
mod readiness;
pub mod rooms;
mod team;
pub mod templates;

use guildhall_config::{Config, Document, Env, parse_json5};
use guildhall_proto::router::config_service_client::ConfigServiceClient;
use guildhall_proto::router::{
    ChangeOptions, ChangeOutcome, ConfigChange, GetConfigRequest, PatchConfigRequest, SetKeysRequest,
};
use guildhall_rpc::{Channel, Clients, Role};
use guildhall_text::Language;
use serde_json::Value;
use tonic::Status;

pub use self::bot::{AddedBot, NewBot, bot_accounts, guide, token_variables};
pub use self::model::{CUSTOM_PROVIDER, NewModel, ProviderChoice, providers};
pub use self::owner::Candidate;
pub use self::progress::{Progress, Step};
pub use self::readiness::{Gap, gaps};

guildhall_text::phrases!();

/// The most that is shown of a name that somebody chose for themselves.
const NAME_CHARS: usize = 60;

/// The steps of set-up, on a running installation.
pub struct Setup {
    /// They carry the operator's token.
    pub clients: Clients,
    /// What the config's variables are read with.
    pub env: Env,
    /// The language of the person who is setting up.
    pub language: Language,
}

/// The config that serves.
struct Serving {
    version: u64,
    text: String,
    config: Config,
    /// As the file has it, with its variables unresolved and its secrets masked.
    written: Value,
}

impl Setup {
    fn config_service(&self) -> ConfigServiceClient<Channel> {
        ConfigServiceClient::new(self.clients.channel(Role::Router))
    }

    async fn serving(&self) -> Result<Serving, Status> {
        let answer = self.config_service().get_config(GetConfigRequest::default()).await?.into_inner();
        let document = Document::parse(&answer.text, &self.env);
        let config = document.map_err(|errors| Status::failed_precondition(errors.to_string()))?.config;
        let written = parse_json5(&answer.text).unwrap_or_default();
        Ok(Serving { version: answer.version, text: answer.text, config, written })
    }

    /// Writes keys and the patch that uses them, or neither if the patch would be refused. Returns the new warnings.
    async fn change(&self, patch: &Value, keys: Vec<(String, String)>) -> Result<Vec<String>, Status> {
        let submit = |dry_run| async move {
            let options = Some(ChangeOptions { dry_run, confirmed: true, ..ChangeOptions::default() });
            let request = PatchConfigRequest { patch: patch.to_string(), options };
            warnings_of(self.config_service().patch_config(request).await?.into_inner().change)
        };
        if !keys.is_empty() {
            submit(true).await?;
            self.config_service().set_keys(SetKeysRequest { keys: keys.into_iter().collect() }).await?;
        }
        submit(false).await
    }
}

fn warnings_of(change: Option<ConfigChange>) -> Result<Vec<String>, Status> {
    let change = change.unwrap_or_default();
    let is_invalid = change.outcome() == ChangeOutcome::Invalid;
    let findings = if is_invalid { change.errors } else { change.new_warnings };
    // The owner is a later step.
    let findings = findings.iter().filter(|finding| finding.code != "no-owner");
    let words: Vec<_> = findings.map(|finding| format!("{}; {}", finding.message, finding.fix)).collect();
    if is_invalid { Err(Status::failed_precondition(words.join("\n"))) } else { Ok(words) }
}

/// The name of a variable for something that a person named: `my-bot` gives `MY_BOT_` and then `ending`.
fn variable_for(name: &str, ending: &str) -> String {
    let name = name.to_ascii_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let start = if name.starts_with(|first: char| first.is_ascii_digit()) { "_" } else { "" };
    format!("{start}{name}_{ending}")
}

/// The variable that a secret consists of, such as `KEY` for `${KEY}`.
fn sole_variable(secret: &guildhall_config::Secret) -> Option<String> {
    secret.variables().into_iter().next().filter(|name| *secret == guildhall_config::Secret::variable(name))
}

#[cfg(test)]
impl Serving {
    fn of(text: &str) -> Self {
        let config = Document::parse(text, &Env::default()).unwrap().config;
        Self { version: 1, text: text.to_owned(), config, written: parse_json5(text).unwrap() }
    }
}
