//! The gRPC edge of the score and the second opinion.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use guildhall_bounds::html::{self, Page};
use guildhall_config::Home;
use guildhall_proto::runtime::CompleteRequest;
use guildhall_proto::scorer::scorer_service_server::ScorerService;
use guildhall_proto::scorer::{
    ArticleLink, ArticleOutline, AssessRequest, AssessResponse, ScoreAdvice, ScoreRequest, ScoreResponse,
    ScoredCategory,
};
use guildhall_proto::tools::FetchRequest;
use guildhall_rpc::{Caller, Clients};
use guildhall_store::ConfigFeed;
use jiff::Timestamp;
use jiff::civil::Date;
use parking_lot::Mutex;
use tonic::{Request, Response, Status};
use tracing::{info, warn};

use crate::geo::{self, Outline, Rubric, Score, Unscorable};
use crate::opinion;

const MAX_SOURCES_READ: usize = 8;
const SOURCE_DEADLINE: Duration = Duration::from_secs(15);
const MODEL_DEADLINE: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Scorer {
    home: Home,
    config: ConfigFeed,
    clients: Clients,
    last_good_rubric: Arc<Mutex<Option<Rubric>>>,
}

impl Scorer {
    pub fn new(home: Home, config: ConfigFeed, clients: Clients) -> Self {
        Self { home, config, clients, last_good_rubric: Arc::default() }
    }

    /// The file is read for each article, so an edit needs no restart.
    fn rubric(&self) -> Result<Rubric, Status> {
        let loaded = Rubric::of_home(&self.home);
        let mut last_good = self.last_good_rubric.lock();
        match (loaded, &*last_good) {
            (Ok(rubric), _) => Ok(last_good.insert(rubric).clone()),
            (Err(error), Some(rubric)) => {
                warn!("scoring with the rubric as it was before: {error}");
                Ok(rubric.clone())
            }
            (Err(error), None) => Err(Status::failed_precondition(error.to_string())),
        }
    }

    fn today(&self, given: &str) -> Result<Date, Status> {
        if given.is_empty() {
            return Ok(Timestamp::now().to_zoned_datetime(self.config.current().config().timezone()).date());
        }
        given.parse().map_err(|_| Status::invalid_argument("`today` must be a date, written as YYYY-MM-DD"))
    }

    async fn read_source(&self, address: &str) -> Option<String> {
        let mut request = Request::new(FetchRequest { url: address.into(), ..FetchRequest::default() });
        request.set_timeout(SOURCE_DEADLINE);
        let page = self.clients.tools().fetch(request).await.ok()?.into_inner();
        if page.status != 200 || !page.content_type.starts_with("text/") {
            return None;
        }
        let text = String::from_utf8_lossy(&page.body).into_owned();
        if !page.content_type.starts_with("text/html") {
            return Some(text);
        }
        html::text(&Page { url: page.url, html: text }).await.ok()
    }

    fn judging_agent(&self, named: String) -> Result<String, Status> {
        let snapshot = self.config.current();
        let config = snapshot.config();
        let of_application = config.applications().next().map(|application| application.agent().to_owned());
        let agent = Some(named).filter(|named| !named.is_empty()).or(of_application);
        agent
            .or_else(|| Some(config.default_agent()?.id.clone()))
            .ok_or_else(|| Status::failed_precondition("no agent can give a second opinion: mark one as `default`"))
    }
}

#[tonic::async_trait]
impl ScorerService for Scorer {
    async fn score(&self, request: Request<ScoreRequest>) -> Result<Response<ScoreResponse>, Status> {
        let ScoreRequest { text, today } = request.into_inner();
        let (scorer, today) = (self.clone(), self.today(&today)?);
        let response = off_thread(move || {
            let rubric = scorer.rubric()?;
            Ok(response(geo::score(&text, &rubric, today)?, geo::outline(&text)?, rubric.pass_mark()))
        })
        .await?;
        info!(
            gen_ai.evaluation.name = "geo",
            gen_ai.evaluation.score.value = response.total,
            gen_ai.evaluation.score.label = response.verdict,
            "gen_ai.evaluation.result"
        );
        Ok(Response::new(response))
    }

    async fn assess(&self, request: Request<AssessRequest>) -> Result<Response<AssessResponse>, Status> {
        if matches!(Caller::of(&request)?, Caller::Holder { .. }) {
            return Err(Status::permission_denied(
                "a second opinion spends the team's budget, so it needs the operator's token",
            ));
        }
        let AssessRequest { text, agent_id } = request.into_inner();
        let agent_id = self.judging_agent(agent_id)?;
        let (outline, text) = off_thread(move || Ok((geo::outline(&text)?, text))).await?;
        let links = &outline.links[..outline.links.len().min(MAX_SOURCES_READ)];
        let pages = join_all(links.iter().map(|link| self.read_source(&link.address))).await;
        let links = links.to_vec();
        let prompt =
            off_thread(move || Ok(opinion::question(&text, &links.iter().zip(pages).collect::<Vec<_>>()))).await?;
        let mut question = Request::new(CompleteRequest {
            agent_id,
            system: opinion::INSTRUCTIONS.into(),
            prompt,
            max_tokens: 2000,
            ..CompleteRequest::default()
        });
        question.set_timeout(MODEL_DEADLINE);
        let answer = self.clients.runtime().complete(question).await?.into_inner();
        let opinion = opinion::read(&answer.text, &answer.model, outline.language);
        opinion.map(Response::new).map_err(|error| Status::unavailable(error.to_string()))
    }
}

impl From<Unscorable> for Status {
    fn from(error: Unscorable) -> Self {
        Self::invalid_argument(error.to_string())
    }
}

pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Status> + Send + 'static,
) -> Result<T, Status> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Status::internal(error.to_string()))?
}

fn response(score: Score, outline: Outline, pass_mark: i32) -> ScoreResponse {
    let name = |category| <&str>::from(category).to_owned();
    ScoreResponse {
        report: score.report(),
        total: score.total,
        grade: score.grade,
        verdict: score.verdict.name().into(),
        categories: (score.categories.into_iter())
            .map(|it| ScoredCategory { name: name(it.category), score: it.score, max: it.max, evidence: it.evidence })
            .collect(),
        advice: (score.advice.into_iter())
            .map(|it| ScoreAdvice { category: name(it.category), gain: it.gain, line: it.line as u32, text: it.text })
            .collect(),
        pass_mark,
        outline: Some(ArticleOutline {
            language: outline.language.tag().into(),
            fields: outline.fields.into_iter().collect(),
            tags: outline.tags,
            title: outline.title,
            headings: outline.headings,
            images: outline.images,
            fingerprint: outline.fingerprint,
            has_instruction: outline.has_instruction,
            links: outline.links.into_iter().map(|it| ArticleLink { url: it.address, line: it.line as u32 }).collect(),
        }),
    }
}
