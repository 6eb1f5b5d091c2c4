//! The config's `guild` section.

use guildhall_text::Language;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::rooms::GuildPlatforms;
use crate::Secret;

/// The creator guild: submissions are scored, reviewed, approved and published, and earn points.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct CreatorGuild {
    /// The agent that explains and coaches, and whose model gives the second opinion. Default: `herald`.
    pub herald: String,
    /// The guild's rooms on each platform.
    pub rooms: GuildPlatforms,
    /// The language of messages that concern no article. Default: the team's `language`.
    pub language: Option<Language>,
    /// What counts as a submission, and what one needs.
    pub submissions: GuildSubmissions,
    /// Peer review.
    pub review: GuildReview,
    /// The final approval.
    pub approval: GuildApproval,
    /// Where approved texts go. Without it they wait.
    pub publish: Option<GuildPublish>,
    /// What earns points, and what they buy.
    pub rewards: GuildRewards,
    /// The Impact Score.
    pub impact: GuildImpact,
    /// How many active creators there may be. Default: 20.
    pub max_creators: u32,
}

impl Default for CreatorGuild {
    fn default() -> Self {
        Self {
            herald: "herald".into(),
            rooms: GuildPlatforms::default(),
            language: None,
            submissions: GuildSubmissions::default(),
            review: GuildReview::default(),
            approval: GuildApproval::default(),
            publish: None,
            rewards: GuildRewards::default(),
            impact: GuildImpact::default(),
            max_creators: 20,
        }
    }
}

/// What counts as a submission, and what one needs.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct GuildSubmissions {
    /// Words that make a submission of the article that follows them. Default: submit, 제출, 새 글, 리뷰 부탁.
    pub keywords: Vec<String>,
    /// Frontmatter keys that an article must have. Default: none.
    pub required_fields: Vec<String>,
    /// Names of files that must come with an article, such as `process-note.md`. Default: none.
    pub required_attachments: Vec<String>,
    /// The values that `category` may have. Default: any.
    pub categories: Vec<String>,
    /// How many `tags` an article may have. Default: 5 if they are required, else any number.
    pub max_tags: Option<u32>,
    /// How long its `excerpt` may be. Default: 120 if it is required, else any length.
    pub max_excerpt_characters: Option<u32>,
    /// How long its `slug` may be. Default: 80.
    #[schemars(range(min = 1, max = 200))]
    pub max_slug_characters: u32,
    /// How many of one member's texts are published in a calendar month. Default: 8.
    #[schemars(range(min = 1))]
    pub monthly_cap: u32,
    /// Whether a model gives a second opinion on each article that passes. Default: true.
    pub second_opinion: bool,
    /// Whether the links of each text that passes are fetched, to find dead ones. Default: as `secondOpinion`.
    pub check_links: Option<bool>,
}

impl GuildSubmissions {
    /// A team that has turned the second opinion off has nothing fetched for a text, unless it asks.
    pub fn checks_links(&self) -> bool {
        self.check_links.unwrap_or(self.second_opinion)
    }

    pub fn tag_limit(&self) -> Option<usize> {
        self.limit("tags", self.max_tags, 5)
    }

    pub fn excerpt_limit(&self) -> Option<usize> {
        self.limit("excerpt", self.max_excerpt_characters, 120)
    }

    fn limit(&self, field: &str, set: Option<u32>, usual: u32) -> Option<usize> {
        let is_required = self.required_fields.iter().any(|required| required.eq_ignore_ascii_case(field));
        set.or(is_required.then_some(usual)).map(|limit| limit as usize)
    }
}

impl Default for GuildSubmissions {
    fn default() -> Self {
        Self {
            keywords: ["submit", "제출", "새 글", "리뷰 부탁"].map(String::from).into(),
            required_fields: Vec::new(),
            required_attachments: Vec::new(),
            categories: Vec::new(),
            max_tags: None,
            max_excerpt_characters: None,
            max_slug_characters: 80,
            monthly_cap: 8,
            second_opinion: true,
            check_links: None,
        }
    }
}

/// Peer review.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct GuildReview {
    /// How many reviewers must approve. Default: 2.
    #[schemars(range(min = 1, max = 5))]
    pub reviewers: u32,
    /// How many must approve an article with a fast-track score. Default: 1.
    #[schemars(range(min = 1, max = 5))]
    pub fast_track_reviewers: u32,
    /// Hours until a reviewer is reminded. Default: 24.
    #[schemars(range(min = 1, max = 8760))]
    pub remind_hours: u32,
    /// Hours until the review passes to someone else. Default: 48.
    #[schemars(range(min = 1, max = 8760))]
    pub reassign_hours: u32,
    /// How many characters of a reviewed text may change, in all, without another review. 0 allows none. Default: 200.
    #[schemars(range(max = 2000))]
    pub small_fix_characters: u32,
}

impl Default for GuildReview {
    fn default() -> Self {
        Self { reviewers: 2, fast_track_reviewers: 1, remind_hours: 24, reassign_hours: 48, small_fix_characters: 200 }
    }
}

/// The final approval. An admin or an owner can always give it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct GuildApproval {
    /// The agent that is asked, and that answers with `guild_decide`. Default: none.
    pub agent: Option<String>,
    /// Whether an owner must countersign the agent's approval. Default: true.
    pub countersign: bool,
}

impl Default for GuildApproval {
    fn default() -> Self {
        Self { agent: None, countersign: true }
    }
}

/// The git repository that approved texts are pushed to.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GuildPublish {
    /// An SSH or HTTPS address, or a path from the home.
    pub repository: String,
    /// Default: `main`.
    pub branch: Option<String>,
    /// An article's file, with `{slug}` and maybe `{lang}`. Default: `content/{lang}/{slug}/index.md`.
    #[schemars(regex(pattern = r"\{slug\}"))]
    pub path: Option<String>,
    /// A story's file. Default: `fiction/{lang}/{slug}/index.md`.
    #[schemars(regex(pattern = r"\{slug\}"))]
    pub fiction_path: Option<String>,
    /// An article's address on the site, such as `https://example.org/{lang}/{slug}`.
    pub url: Option<String>,
    /// A story's address on the site.
    pub fiction_url: Option<String>,
    /// The access token, for HTTPS.
    pub token: Option<Secret>,
    /// The user name that goes with the token. Default: `x-access-token`.
    pub username: Option<String>,
    /// The private key's file, for SSH: absolute, or relative to the home.
    pub ssh_key: Option<String>,
    /// The address on the commits. Default: `guild@guildhall.invalid`.
    pub email: Option<String>,
}

/// What earns points, and what they buy.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct GuildRewards {
    /// For a published article or story. Default: 100.
    pub publication: u32,
    /// For each point of an article's score above the pass mark. Default: 3.
    pub per_score_point: u32,
    /// For each point of a story's consistency above 70. Default: 2.
    pub per_consistency_point: u32,
    /// For a review, when the text is published. Default: 30.
    pub review: u32,
    /// How long a review must be to earn that. Default: 300.
    pub review_characters: u32,
    /// For bringing in a creator. Default: 50.
    pub referral: u32,
    /// For each point of the Impact Score's AI referrals. Default: 1.
    pub per_referral_point: u32,
    /// What `/redeem` offers, and the price of each. Default: nothing.
    pub shop: IndexMap<String, u32>,
}

impl Default for GuildRewards {
    fn default() -> Self {
        Self {
            publication: 100,
            per_score_point: 3,
            per_consistency_point: 2,
            review: 30,
            review_characters: 300,
            referral: 50,
            per_referral_point: 1,
            shop: IndexMap::new(),
        }
    }
}

/// The Impact Score, 30 days after publication.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct GuildImpact {
    /// Models that search the web, as `provider/model`, for the citation test. Default: none.
    #[schemars(length(max = 5))]
    pub models: Vec<String>,
    /// The sites that count as AI engines when they refer a reader.
    pub ai_referrers: Vec<String>,
    /// The AI referrals that earn that part's full 40. Default: 200.
    #[schemars(range(min = 1))]
    pub full_referrals: u32,
    /// The page views that earn that part's full 20. Default: 10,000.
    #[schemars(range(min = 1))]
    pub full_views: u32,
    /// The shares that earn that part's full 10. Default: 100.
    #[schemars(range(min = 1))]
    pub full_shares: u32,
}

impl Default for GuildImpact {
    fn default() -> Self {
        let engines = [
            "chatgpt.com",
            "chat.openai.com",
            "perplexity.ai",
            "gemini.google.com",
            "claude.ai",
            "copilot.microsoft.com",
        ];
        Self {
            models: Vec::new(),
            ai_referrers: engines.map(String::from).into(),
            full_referrals: 200,
            full_views: 10_000,
            full_shares: 100,
        }
    }
}
