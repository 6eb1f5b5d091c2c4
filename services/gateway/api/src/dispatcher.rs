//! Handing a caller's message to the router.

use guildhall_domain::{AgentId, Reason, TurnId};
use guildhall_proto::common::Event;
use guildhall_proto::memory::{SaveAttachmentRequest, Scope};
use guildhall_proto::router::{Decision, ExplainRequest, Outcome, RouteRequest, explain_request::Subject};
use guildhall_rpc::Clients;
use guildhall_store::TurnWatch;
use tonic::Status;
use tracing::{Instrument, info_span};

use crate::answer::{Answer, Source};
use crate::message::{ApiMessage, unsaved};
use crate::speaker::Speaker;

/// A file's path follows from its bytes and its message's id. A caller who keeps the history sends a file again with
/// each message, so this stands in for the id. The file is then stored once, and the provider's cache still matches.
const ANY_MESSAGE: &str = "api:history";

/// Takes messages for the gRPC and HTTP APIs alike. Cheap to clone.
#[derive(Clone)]
pub struct Dispatcher {
    clients: Clients,
    watch: TurnWatch,
}

impl Dispatcher {
    pub fn new(clients: Clients, watch: TurnWatch) -> Self {
        Self { clients, watch }
    }

    /// Returns once the message is stored.
    pub(crate) async fn submit(&self, message: ApiMessage, speaker: &Speaker) -> Result<Answer, Status> {
        let agent_id = AgentId::from(&message.agent_id);
        let (event, files) = message.into_event(speaker)?;
        let span = info_span!(
            "receive",
            otel.name = "receive api",
            messaging.system = "api",
            messaging.message.id = event.message_id
        );
        // In a task of its own, so that a caller who hangs up cancels nothing.
        let routed = tokio::spawn(self.clone().route(event, agent_id, files).instrument(span));
        routed.await.map_err(|error| Status::internal(error.to_string()))?
    }

    async fn route(self, mut event: Event, agent_id: AgentId, files: Vec<Vec<u8>>) -> Result<Answer, Status> {
        let message_id = event.message_id.clone();
        if !files.is_empty() {
            self.save(&mut event, files).await?;
        }
        let mut listener = self.watch.listen(&TurnId::of_message(&message_id, &agent_id));
        let routed = self.clients.router().route(RouteRequest { event: Some(event) }).await?.into_inner();
        let decision = routed.decision.unwrap_or_default();
        if routed.duplicate {
            listener.joined_late();
        }
        match decision.outcome() {
            Outcome::Answer => Ok(Answer::new(message_id, Source::Turn(listener.into()))),
            Outcome::Workflow => Ok(Answer::new(message_id, Source::Text(decision.reply))),
            _ => Err(refusal(&decision, &message_id)),
        }
    }

    /// Asks the router which audience it will choose, so that the files are in its folder before the turn starts.
    async fn save(&self, event: &mut Event, files: Vec<Vec<u8>>) -> Result<(), Status> {
        let question = ExplainRequest { subject: Some(Subject::Event(event.clone())) };
        let decision = self.clients.router().explain(question).await?.into_inner().decision.unwrap_or_default();
        let Some(assignment) = decision.assignments.first() else { return Ok(()) };
        let scope = Scope { agent_id: assignment.agent_id.clone(), audience: assignment.audience.clone() };
        let is_stateless = event.api.as_ref().is_some_and(|api| api.stateless);
        let message_id = if is_stateless { ANY_MESSAGE.to_owned() } else { event.message_id.clone() };
        for (content, attachment) in files.into_iter().zip(unsaved(event)) {
            let request = SaveAttachmentRequest {
                scope: Some(scope.clone()),
                message_id: message_id.clone(),
                name: attachment.name.clone(),
                content,
            };
            attachment.path = self.clients.memory().save_attachment(request).await?.into_inner().path;
        }
        Ok(())
    }
}

/// `message_id` is empty for a message that was only asked about.
pub(crate) fn refusal(decision: &Decision, message_id: &str) -> Status {
    let deciding = decision.steps.iter().rfind(|step| !step.passed).map_or(&decision.reason, |step| &step.detail);
    let stored = if message_id.is_empty() { String::new() } else { format!(" (message {message_id})") };
    let message = format!("{deciding}; {}{stored}", decision.fix);
    match decision.known_reason() {
        Some(Reason::UnknownAgent) => Status::not_found(message),
        Some(Reason::InboxFull) => Status::resource_exhausted(message),
        _ => Status::permission_denied(message),
    }
}
