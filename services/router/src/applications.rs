//! What the router asks of the team's applications. A team that has none makes none of these calls.

use std::time::Duration;

use guildhall_config::{Application, Claim, Config};
use guildhall_proto::common::{Event, Turn};
use guildhall_proto::workflow::{GetBriefingRequest, RecognizeSenderRequest};
use guildhall_rpc::Clients;
use tonic::{Request, Status};
use tracing::warn;

const BRIEFING_DEADLINE: Duration = Duration::from_secs(3);

/// The first application that takes this message.
pub fn claim<'a>(config: &'a Config, event: &Event) -> Option<(&'a dyn Application, Claim)> {
    config.applications().find_map(|application| Some((application, application.claim(event)?)))
}

/// The application that claims this message, if it knows the sender. That admits a bot, or a person in private.
pub async fn recognize_sender(
    config: &Config,
    event: &Event,
    clients: &Clients,
) -> Result<Option<&'static str>, Status> {
    if !(event.is_from_bot() || event.is_direct()) || !event.own_account_id.is_empty() {
        return Ok(None);
    }
    let Some((application, _)) = claim(config, event) else { return Ok(None) };
    let request = RecognizeSenderRequest { application: application.name().to_owned(), event: Some(event.clone()) };
    Ok(clients.applications().recognize_sender(request).await?.into_inner().is_known.then(|| application.name()))
}

/// Puts an application's facts into its agent's turn.
pub async fn add_briefing(config: &Config, event: &Event, clients: &Clients, turn: &mut Turn) {
    let Some(application) = config.applications().find(|application| application.agent() == turn.agent_id) else {
        return;
    };
    let name = application.name();
    let mut request = Request::new(GetBriefingRequest { application: name.to_owned(), event: Some(event.clone()) });
    request.set_timeout(BRIEFING_DEADLINE);
    turn.briefing = match clients.applications().get_briefing(request).await {
        Ok(answer) => answer.into_inner().briefing,
        Err(status) => {
            warn!("{} answers without the briefing from {name}: {}", turn.agent_id, status.message());
            application.fallback_briefing().into()
        }
    };
}
