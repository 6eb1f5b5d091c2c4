//! Hosts the applications. Each runs only while the config has its section.

use std::sync::Arc;

use futures::future::join_all;
use guildhall_domain::PersonId;
use guildhall_proto::workflow::application_service_server::{ApplicationService, ApplicationServiceServer};
use guildhall_proto::workflow::{
    ForgetMemberRequest, ForgetMemberResponse, GetBriefingRequest, GetBriefingResponse, RecognizeSenderRequest,
    RecognizeSenderResponse, RunToolRequest, RunToolResponse,
};
use guildhall_rpc::application::{Constructor, Hosted};
use guildhall_rpc::{Context, MAX_FILE_MESSAGE_BYTES};
use guildhall_store::{ConfigFeed, Snapshot};
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use crate::engine::Engine;

type Answer<T> = Result<Response<T>, Status>;

#[derive(Clone)]
pub struct Host {
    applications: Arc<[Arc<dyn Hosted>]>,
    feed: ConfigFeed,
}

impl Host {
    pub fn new(constructors: &[Constructor], context: &Context, engine: &Engine) -> Self {
        let applications = constructors.iter().map(|new| new(context, engine.feed.clone(), engine.clock.clone()));
        Self { applications: applications.collect(), feed: engine.feed.clone() }
    }

    pub fn add_services(&self, routes: Routes) -> Routes {
        let own = ApplicationServiceServer::new(self.clone()).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES);
        self.applications.iter().fold(routes.add_service(own), |routes, application| application.add_services(routes))
    }

    pub async fn run(&self, stop: &CancellationToken) {
        join_all(self.applications.iter().map(|application| self.run_while_configured(&**application, stop))).await;
    }

    async fn run_while_configured(&self, application: &dyn Hosted, stop: &CancellationToken) {
        let until_configured = |wanted: bool| async move {
            let has_section = |it: &Snapshot| it.config().applications().any(|it| it.name() == application.name());
            self.feed.changes().wait_for(|snapshot| has_section(snapshot) == wanted).await.ok();
        };
        while stop.run_until_cancelled(until_configured(true)).await.is_some() {
            let pause = stop.child_token();
            tokio::join!(application.run(pause.clone()), async {
                stop.run_until_cancelled(until_configured(false)).await;
                pause.cancel();
            });
        }
    }

    fn find(&self, name: &str) -> Result<&dyn Hosted, Status> {
        let found = self.applications.iter().find(|application| application.name() == name);
        found.map(|found| &**found).ok_or_else(|| Status::not_found(format!("there is no application {name:?}")))
    }
}

#[tonic::async_trait]
impl ApplicationService for Host {
    async fn recognize_sender(&self, request: Request<RecognizeSenderRequest>) -> Answer<RecognizeSenderResponse> {
        let RecognizeSenderRequest { application, event } = request.into_inner();
        let is_known = self.find(&application)?.recognizes(&event.unwrap_or_default()).await?;
        Ok(Response::new(RecognizeSenderResponse { is_known }))
    }

    async fn get_briefing(&self, request: Request<GetBriefingRequest>) -> Answer<GetBriefingResponse> {
        let GetBriefingRequest { application, event } = request.into_inner();
        let briefing = self.find(&application)?.briefing(&event.unwrap_or_default()).await?;
        Ok(Response::new(GetBriefingResponse { briefing }))
    }

    async fn run_tool(&self, request: Request<RunToolRequest>) -> Answer<RunToolResponse> {
        let RunToolRequest { application, tool, arguments_json, turn } = request.into_inner();
        let content = self.find(&application)?.run_tool(&tool, &arguments_json, &turn.unwrap_or_default()).await?;
        Ok(Response::new(RunToolResponse { content }))
    }

    async fn forget_member(&self, request: Request<ForgetMemberRequest>) -> Answer<ForgetMemberResponse> {
        let ForgetMemberRequest { person_ids, dry_run } = request.into_inner();
        let ids: Vec<PersonId> = person_ids.into_iter().map(PersonId::from).collect();
        let mut all = ForgetMemberResponse::default();
        for application in &*self.applications {
            let ForgetMemberResponse { removed, unreached, audit_names } = application.forget(&ids, dry_run).await?;
            all.removed.extend(removed);
            all.unreached.extend(unreached);
            all.audit_names.extend(audit_names);
        }
        Ok(Response::new(all))
    }
}
