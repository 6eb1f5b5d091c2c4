//! The gRPC edge.

mod completions;
mod context;
mod latest_turns;
mod run_turn;
mod transcripts;
mod usage;

use std::sync::Arc;

use guildhall_config::{Agent, Config};
use guildhall_proto::runtime::runtime_service_server::RuntimeService;
use guildhall_proto::runtime::*;
use guildhall_rpc::{require_operator, store_status};
use guildhall_store::TurnWatch;
use tokio::sync::OnceCell;
use tonic::{Request, Response, Status};

use crate::Runtime;
use crate::models::probe;

type Reply<T> = Result<Response<T>, Status>;

pub struct Service {
    runtime: Arc<Runtime>,
    /// Started at first need: it is sent the news of every runtime's turns.
    watch: OnceCell<TurnWatch>,
}

impl Service {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        Self { runtime, watch: OnceCell::new() }
    }
}

#[tonic::async_trait]
impl RuntimeService for Service {
    async fn run_turn(&self, request: Request<RunTurnRequest>) -> Reply<RunTurnResponse> {
        require_operator(&request)?;
        let watch = self.watch.get_or_try_init(|| TurnWatch::start(self.runtime.store.clone())).await;
        run_turn::run(&self.runtime, watch.map_err(store_status)?, request.into_inner()).await.map(Response::new)
    }

    async fn list_sessions(&self, request: Request<ListSessionsRequest>) -> Reply<ListSessionsResponse> {
        transcripts::list(&self.runtime, request.get_ref()).await.map(Response::new)
    }

    async fn get_transcript(&self, request: Request<GetTranscriptRequest>) -> Reply<GetTranscriptResponse> {
        transcripts::get(&self.runtime, request.into_inner()).await.map(Response::new)
    }

    async fn get_context(&self, request: Request<GetContextRequest>) -> Reply<GetContextResponse> {
        context::report(&self.runtime, request.into_inner().session).await.map(Response::new)
    }

    async fn list_latest_turns(&self, request: Request<ListLatestTurnsRequest>) -> Reply<ListLatestTurnsResponse> {
        require_operator(&request)?;
        latest_turns::list(&self.runtime, request.into_inner()).await.map(Response::new)
    }

    async fn replay_turn(&self, request: Request<ReplayTurnRequest>) -> Reply<ReplayTurnResponse> {
        require_operator(&request)?;
        crate::replay::run(&self.runtime, request.into_inner()).await.map(Response::new)
    }

    async fn reset_session(&self, request: Request<ResetSessionRequest>) -> Reply<ResetSessionResponse> {
        require_operator(&request)?;
        transcripts::reset(&self.runtime, request.into_inner().session).await.map(Response::new)
    }

    async fn forget_person(&self, request: Request<ForgetPersonRequest>) -> Reply<ForgetPersonResponse> {
        transcripts::forget(&self.runtime, request.get_ref()).await.map(Response::new)
    }

    async fn get_usage(&self, request: Request<GetUsageRequest>) -> Reply<GetUsageResponse> {
        usage::report(&self.runtime, request.get_ref()).await.map(Response::new)
    }

    async fn check_models(&self, request: Request<CheckModelsRequest>) -> Reply<CheckModelsResponse> {
        let snapshot = self.runtime.feed.current();
        let agent = agent(snapshot.config(), &request.get_ref().agent_id)?;
        let models = probe::check_models(snapshot.config(), &snapshot.env, agent, request.get_ref().ask_providers);
        let mut models = models.await;
        for target in crate::models::Chain::new(&snapshot, agent, "").usable() {
            if let Some(check) = models.iter_mut().find(|check| check.name == target.name) {
                check.last_refusal = self.runtime.models.refusals.of(target).unwrap_or_default();
            }
        }
        Ok(Response::new(CheckModelsResponse { models }))
    }

    async fn test_model(&self, request: Request<TestModelRequest>) -> Reply<TestModelResponse> {
        require_operator(&request)?;
        completions::test_model(&self.runtime, request.get_ref()).await.map(Response::new)
    }

    async fn complete(&self, request: Request<CompleteRequest>) -> Reply<CompleteResponse> {
        completions::complete(&self.runtime, request.into_inner()).await.map(Response::new)
    }

    async fn transcribe(&self, request: Request<TranscribeRequest>) -> Reply<TranscribeResponse> {
        completions::transcribe(&self.runtime, request.into_inner()).await.map(Response::new)
    }

    async fn speak(&self, request: Request<SpeakRequest>) -> Reply<SpeakResponse> {
        completions::speak(&self.runtime, request.into_inner()).await.map(Response::new)
    }

    async fn embed(&self, request: Request<EmbedRequest>) -> Reply<EmbedResponse> {
        completions::embed(&self.runtime, request.get_ref()).await.map(Response::new)
    }
}

fn agent<'a>(config: &'a Config, id: &str) -> Result<&'a Agent, Status> {
    config.agent(id).ok_or_else(|| {
        let known: Vec<&str> = config.agents.list.iter().map(|agent| agent.id.as_str()).collect();
        Status::not_found(format!("there is no agent {id:?}; choose from: {}", known.join(", ")))
    })
}

/// A request's field that may be empty, where empty means all.
fn filter<'a, T: From<&'a str>>(field: &'a str) -> Option<T> {
    (!field.is_empty()).then(|| field.into())
}
