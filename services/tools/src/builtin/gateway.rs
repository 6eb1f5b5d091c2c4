//! `gateway`: the config, with its secrets masked. A change always needs an owner.

use guildhall_policy::audiences::may_read_config;
use guildhall_proto::router::config_service_client::ConfigServiceClient;
use guildhall_proto::router::{
    ChangeOptions, ChangeOutcome, ConfigChange, GetConfigRequest, GetConfigSchemaRequest, PatchConfigRequest,
};
use guildhall_rpc::{Channel, Role};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::call::Call;
use crate::plan::TierReason;
use crate::text;
use crate::tool::{Occasion, Output, Plan, Tool, ToolError};

pub struct Gateway;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Args {
    action: Action,
    /// For config.get: one key, such as agents.list[0]
    path: Option<String>,
    /// For config.patch: a JSON5 object. Objects merge, lists replace, null deletes
    raw: Option<String>,
    /// The version that config.get gave
    base_hash: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
enum Action {
    #[serde(rename = "config.get")]
    Get,
    #[serde(rename = "config.schema")]
    Schema,
    #[serde(rename = "config.patch")]
    Patch,
}

impl Tool for Gateway {
    type Args = Args;
    const NAME: &str = "gateway";
    const DESCRIPTION: &str = "Read the team's config, or ask an owner to approve a patch to it.";
    const IGNORED: &[&str] = &["note", "sessionKey", "restartDelayMs"];

    fn suits(occasion: Occasion) -> bool {
        occasion.is_owners_own
    }

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        if !may_read_config(call.config(), &call.audience, &call.turn) {
            return Err(ToolError::refused("the config is for an owner, in private"));
        }
        if !matches!(args.action, Action::Patch) {
            return Ok(Plan::default().inside());
        }
        // No owner is asked about a patch that would be refused, and they hear of what it would break.
        let concerns = patch(call, args.raw.clone(), args.base_hash.as_deref(), true)
            .await?
            .concerns
            .into_iter()
            .map(TierReason::ConfigConcern);
        Ok(Plan::always_ask([TierReason::ConfigChange].into_iter().chain(concerns).collect()))
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        Ok(Output::text(match args.action {
            Action::Get => {
                let request = GetConfigRequest { path: args.path.unwrap_or_default(), version: 0 };
                let read = configs(call).get_config(request).await?.into_inner();
                format!("Version {}:\n{}", read.version, if read.text.is_empty() { read.value_json } else { read.text })
            }
            Action::Schema => {
                configs(call).get_config_schema(GetConfigSchemaRequest {}).await?.into_inner().schema_json
            }
            Action::Patch => {
                let change = patch(call, args.raw, args.base_hash.as_deref(), false).await?;
                let diff = text::fit(change.difference.unwrap_or_default().diff, text::MAX_PAGE_BYTES);
                format!("The config is now version {}.\n{diff}", change.version)
            }
        }))
    }
}

fn configs(call: &Call) -> ConfigServiceClient<Channel> {
    ConfigServiceClient::new(call.clients().channel(Role::Router))
}

pub(super) async fn patch(
    call: &Call,
    raw: Option<String>,
    base: Option<&str>,
    dry_run: bool,
) -> Result<ConfigChange, ToolError> {
    let patch = raw.ok_or_else(|| ToolError::refused("config.patch needs raw"))?;
    let base_version = base.unwrap_or("0").parse();
    let base_version =
        base_version.map_err(|_| ToolError::refused("baseHash is the version number that config.get gave"))?;
    let options = ChangeOptions { base_version, dry_run, confirmed: !dry_run, agent_id: call.turn.agent_id.clone() };
    let answer = configs(call).patch_config(PatchConfigRequest { patch, options: Some(options) }).await?;
    let change = answer.into_inner().change.unwrap_or_default();
    if change.outcome() == ChangeOutcome::Invalid {
        let errors: Vec<String> =
            change.errors.iter().map(|error| format!("{} ({})", error.message, error.fix)).collect();
        return Err(ToolError::failed(format!("the patch is not valid: {}", errors.join("; "))));
    }
    Ok(change)
}
