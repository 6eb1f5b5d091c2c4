//! The gRPC edge of the tools.

use std::sync::Arc;

use guildhall_domain::TurnId;
use guildhall_policy::{TurnTools, seen_from};
use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{ToolCall, Turn};
use guildhall_proto::tools::tools_service_server::ToolsService;
use guildhall_proto::tools::*;
use guildhall_rpc::{Caller, require_operator, store_status};
use guildhall_store::tools::calls;
use guildhall_store::{Commit, TurnStep};
use serde_json::json;
use tokio::task::block_in_place;
use tonic::{Request, Response, Status};

use crate::call::{Call, agent_index, placeholder_turn};
use crate::media::{self, handed, hearing, turn_files};
use crate::net::MAX_LINKS;
use crate::output::ToolError;
use crate::toolbox::Toolbox;
use crate::{approvals, catalogue, files, pipeline, text};

const MAX_INSPECTED_PATHS: usize = 1000;

type Reply<T> = Result<Response<T>, Status>;

pub struct Tools(pub Arc<Toolbox>);

#[tonic::async_trait]
impl ToolsService for Tools {
    async fn list_tools(&self, request: Request<ListToolsRequest>) -> Reply<ListToolsResponse> {
        let ListToolsRequest { agent_id, room_config_path, tool_limit, sub_agent, audience, occasion } =
            request.into_inner();
        // The runtime keeps a list for a config version, which may be newer than the last that was seen here.
        self.0.feed.refresh().await.map_err(store_status)?;
        let settings = self.0.settings();
        let config = settings.config();
        let agent = &config.agents.list[agent_index(config, &agent_id)?];
        let room = config.room_now(&room_config_path, &audience);
        let allowed = TurnTools::new(config, agent, &room, tool_limit.as_ref(), sub_agent);
        Ok(Response::new(catalogue::list(&self.0, &settings, agent, &allowed, occasion).await))
    }

    async fn explain_tools(&self, request: Request<ExplainToolsRequest>) -> Reply<ExplainToolsResponse> {
        let (request, settings) = (request.into_inner(), self.0.settings());
        let agent = &settings.config().agents.list[agent_index(settings.config(), &request.agent_id)?];
        Ok(Response::new(catalogue::explain(&self.0, &settings, agent, &request.room_config_path).await))
    }

    async fn run_call(&self, request: Request<RunCallRequest>) -> Reply<RunCallResponse> {
        let RunCallRequest { turn_id, position, call_index, lease } = request.into_inner();
        let lease = lease.ok_or_else(|| Status::invalid_argument("a call needs its turn's lease"))?;
        let (store, fence) = (&self.0.store, Commit::under(&lease));
        let turn_id = TurnId::from(turn_id);
        let call_id = calls::id_of(&turn_id, position as usize, call_index as usize);
        let claim = calls::Claim::new(&call_id);
        let (record, (), earlier) =
            tokio::try_join!(store.turn_step(&turn_id, position), fence.run(store), claim.earlier(store))
                .map_err(store_status)?;
        let TurnStep { turn, step, has_ended } =
            record.ok_or_else(|| Status::not_found(format!("there is no turn {turn_id}")))?;
        if has_ended {
            return Err(Status::aborted(format!("the turn {turn_id} has ended")));
        }
        let asked = match step.and_then(|entry| entry.step) {
            Some(Step::ModelReply(reply)) => reply.tool_calls.into_iter().nth(call_index as usize),
            _ => None,
        };
        let asked = asked.ok_or_else(|| Status::not_found("the turn's journal has no call at that position"))?;
        self.0.feed.at_least(turn.config_version).await.map_err(store_status)?;
        let mut call = Call::new(&self.0, call_id, turn, asked)?;
        call.resumes_turn = true;
        Ok(Response::new(RunCallResponse { result: pipeline::execute_under(call, fence, Some(earlier)).await?.result }))
    }

    async fn invoke(&self, request: Request<InvokeRequest>) -> Reply<InvokeResponse> {
        require_operator(&request)?;
        let audience = Caller::of(&request)?.audience(&request.get_ref().audience);
        let InvokeRequest { agent_id, tool, arguments_json, request_id, .. } = request.into_inner();
        let asked = ToolCall { name: tool, arguments_json, ..ToolCall::default() };
        let call = self.outside_a_turn(placeholder_turn(agent_id, audience), asked, &request_id)?;
        let CallRecord { result, approval_id } = self.latest(call).await?;
        Ok(Response::new(InvokeResponse { result, approval_id }))
    }

    async fn run_command(&self, request: Request<RunCommandRequest>) -> Reply<RunCommandResponse> {
        let audience = Caller::of(&request)?.audience(&request.get_ref().audience);
        let request = request.into_inner();
        let mut turn = placeholder_turn(request.agent_id, audience);
        if let Some(stored) = self.0.store.turn_alone(&request.turn_id.as_str().into()).await.map_err(store_status)? {
            turn = Turn { agent_id: turn.agent_id, audience: turn.audience, ..stored };
        }
        turn.lineage = request.lineage.or(turn.lineage);
        let workdir = seen_from(&turn.cwd, &request.workdir);
        let (workdir, timeout) = (Some(workdir).filter(|it| !it.is_empty()), request.timeout_seconds);
        let args = json!({"command": request.command, "workdir": workdir, "timeout": (timeout > 0).then_some(timeout)});
        let asked = ToolCall { name: "exec".to_owned(), arguments_json: args.to_string(), ..ToolCall::default() };
        let mut call = self.outside_a_turn(turn, asked, &request.request_id)?.on_files_of(&request.files_agent_id)?;
        call.trusted = request.trusted;
        let CallRecord { result, approval_id } = self.latest(call).await?;
        Ok(Response::new(RunCommandResponse { result, approval_id }))
    }

    async fn inspect_files(&self, request: Request<InspectFilesRequest>) -> Reply<InspectFilesResponse> {
        let audience = Caller::of(&request)?.audience(&request.get_ref().audience);
        let InspectFilesRequest { agent_id, paths, with_content, .. } = request.into_inner();
        if paths.len() > MAX_INSPECTED_PATHS {
            return Err(Status::invalid_argument(format!("ask for at most {MAX_INSPECTED_PATHS} paths at a time")));
        }
        let files = self.outside_a_turn(placeholder_turn(agent_id, audience), ToolCall::default(), "")?.files();
        Ok(Response::new(InspectFilesResponse {
            files: block_in_place(|| files::inspect(&files, &paths, with_content)),
        }))
    }

    async fn inspect_sandbox(&self, request: Request<InspectSandboxRequest>) -> Reply<InspectSandboxResponse> {
        let InspectSandboxRequest { agent_id, wanted, skill } = request.into_inner();
        self.0.feed.refresh().await.map_err(store_status)?;
        Ok(Response::new(crate::software::inspect(&self.0, agent_id, skill, wanted.unwrap_or_default()).await?))
    }

    async fn fetch(&self, request: Request<FetchRequest>) -> Reply<FetchResponse> {
        Ok(Response::new(self.0.settings().fetcher()?.fetch(request.get_ref()).await?))
    }

    async fn check_links(&self, request: Request<CheckLinksRequest>) -> Reply<CheckLinksResponse> {
        let urls = request.into_inner().urls;
        if urls.len() > MAX_LINKS {
            return Err(Status::invalid_argument(format!("send at most {MAX_LINKS} links at a time")));
        }
        Ok(Response::new(CheckLinksResponse { checks: self.0.settings().fetcher()?.check_links(urls).await }))
    }

    async fn fit_picture(&self, request: Request<FitPictureRequest>) -> Reply<FitPictureResponse> {
        let (call, path) = turn_files::as_read(&self.0, request.into_inner().file).await?;
        let fitted =
            media::fitted("it", turn_files::attachment(&call, &path).map_err(unusable)?).await.map_err(unusable)?;
        Ok(Response::new(FitPictureResponse { media_type: fitted.media_type, content: fitted.content }))
    }

    async fn hear_recording(&self, request: Request<HearRecordingRequest>) -> Reply<HearRecordingResponse> {
        let (call, path) = turn_files::as_read(&self.0, request.into_inner().file).await?;
        let heard = hearing::transcribe(&call, turn_files::attachment(&call, &path).map_err(unusable)?).await;
        Ok(Response::new(HearRecordingResponse { text: heard.map_err(unusable)? }))
    }

    async fn hand_on_attachments(
        &self,
        request: Request<HandOnAttachmentsRequest>,
    ) -> Reply<HandOnAttachmentsResponse> {
        let turn = TurnFile { turn_id: request.into_inner().turn_id, path: String::new() };
        let (call, _) = turn_files::as_read(&self.0, Some(turn)).await?;
        Ok(Response::new(HandOnAttachmentsResponse { attachments: handed::take_over(&call).await }))
    }

    async fn read_reply_file(&self, request: Request<ReadReplyFileRequest>) -> Reply<ReadReplyFileResponse> {
        let ReadReplyFileRequest { file, check_only } = request.into_inner();
        let (call, path) = turn_files::as_read(&self.0, file).await?;
        let content = turn_files::for_reply(&call, &path).map_err(unusable)?;
        if check_only {
            return Ok(Response::new(ReadReplyFileResponse::default()));
        }
        turn_files::record_sending(&call).await?;
        Ok(Response::new(ReadReplyFileResponse { content }))
    }

    async fn read_chat_file(&self, request: Request<ReadChatFileRequest>) -> Reply<ReadChatFileResponse> {
        Ok(Response::new(ReadChatFileResponse { content: turn_files::for_chat(&self.0, request.into_inner()).await? }))
    }
}

fn unusable(why: ToolError) -> Status {
    Status::failed_precondition(why.to_string())
}

impl Tools {
    fn outside_a_turn(&self, turn: Turn, asked: ToolCall, request_id: &str) -> Result<Call, Status> {
        let key = (!request_id.is_empty())
            .then(|| text::sha256(json!([turn.agent_id, turn.audience, request_id]).to_string()));
        Call::requested(&self.0, key, turn, asked)
    }

    /// A call's result or, if it waited for an approval that has ended, that one's.
    async fn latest(&self, call: Call) -> Result<CallRecord, Status> {
        let mut record = pipeline::execute(call).await?;
        if !record.approval_id.is_empty() {
            record.result = approvals::load(&self.0.store, &record.approval_id).await?.result.or(record.result);
        }
        Ok(record)
    }
}
