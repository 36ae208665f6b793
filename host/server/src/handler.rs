//! Translates MCP requests into calls on a connection.

use std::sync::{Arc, OnceLock};

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, Implementation, ListPromptsResult, ListToolsResult, PaginatedRequestParams,
    Prompt, PromptMessage, Role, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use stagehost_runtime::{Connection, ConnectionOptions, Environment, Error, ToolInfo};
use tokio::sync::watch;

const INSTRUCTIONS: &str = "Work here follows processes, one step (a slice) at a time, and the host refuses any step \
    that is not open or not yours. To begin, call start-workflow; to pick up waiting work, call list-todos. Read a slice \
    with get-slice, gather its facts and hand them in with complete-slice. Each reply says what is open next. While a \
    run is \"running\", wait with get-next-event.";

/// Serves one client: a stdio stream, an HTTP session, or one HTTP request that has no session.
pub(crate) struct Handler {
    environment: Arc<Environment>,
    options: ConnectionOptions,
    /// Made at the first request, since over HTTP that is what tells who the client is.
    connection: OnceLock<Connection>,
    /// Fires when this client has changed what it is offered. Dropping it ends the task that tells the client.
    offer_changed: watch::Sender<()>,
    /// Fires when the client will send no more, so nothing should go on waiting for it.
    hung_up: Option<watch::Receiver<bool>>,
}

impl Handler {
    pub(crate) fn new(
        environment: Arc<Environment>,
        options: ConnectionOptions,
        hung_up: Option<watch::Receiver<bool>>,
    ) -> Self {
        Self { environment, options, connection: OnceLock::new(), offer_changed: watch::Sender::new(()), hung_up }
    }

    fn connection(&self, context: &RequestContext<RoleServer>) -> Result<&Connection, ErrorData> {
        if let Some(connection) = self.connection.get() {
            return Ok(connection);
        }
        let of_request = context.extensions.get::<http::request::Parts>().and_then(|parts| parts.extensions.get());
        let connection =
            Connection::new(&self.environment, of_request.unwrap_or(&self.options)).map_err(to_protocol)?;
        Ok(self.connection.get_or_init(|| connection))
    }

    fn offer_changes(&self) -> OfferChanges {
        OfferChanges(self.environment.on_deployment(), self.offer_changed.subscribe())
    }

    async fn has_hung_up(&self) {
        match self.hung_up.clone() {
            Some(mut hung_up) => drop(hung_up.wait_for(|has| *has).await),
            None => std::future::pending().await,
        }
    }
}

struct OfferChanges(watch::Receiver<()>, watch::Receiver<()>);

impl OfferChanges {
    /// False once the client has gone.
    async fn next(&mut self) -> bool {
        tokio::select! {
            change = self.0.changed() => change.is_ok(),
            change = self.1.changed() => change.is_ok(),
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        ServerConfig::new(capabilities.enable_prompts().enable_prompts_list_changed().build())
            .with_server_info(Implementation::new("stagehost", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.connection(&context)?.tools().map_err(to_protocol)?;
        Ok(ListToolsResult::with_all_items(tools.into_iter().map(to_tool).collect())
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (connection, arguments) =
            (self.connection(&context)?, request.arguments.map_or(Value::Null, Value::Object));
        let gone = || ErrorData::internal_error("The client stopped waiting.", None);
        let offer = connection.offer_version();
        // In this order: no event is used up for a client that has cancelled, and what was sent before a hang-up is still served.
        let reply = tokio::select! {
            biased;
            () = context.ct.cancelled() => return Err(gone()),
            reply = connection.call(&request.name, arguments) => reply,
            () = self.has_hung_up() => return Err(gone()),
        };
        if connection.offer_version() != offer {
            self.offer_changed.send_replace(());
        }
        let content = vec![ContentBlock::text(reply.text())];
        let mut result = if reply.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) };
        result.structured_content = connection.structured(&request.name, &reply);
        Ok(result.into())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let prompts = self.connection(&context)?.prompts().map_err(to_protocol)?;
        let prompts = prompts.into_iter().map(|prompt| Prompt::new(prompt.name, Some(prompt.description), None));
        Ok(ListPromptsResult::with_all_items(prompts.collect()).with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let (description, text) = self.connection(&context)?.prompt(&request.name).map_err(to_protocol)?;
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).with_description(description).into())
    }

    /// How revisions before 2026-07-28 hear of changes.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.offer_changes();
        tokio::spawn(async move {
            while changes.next().await && context.peer.notify_tool_list_changed().await.is_ok() {
                drop(context.peer.notify_prompt_list_changed().await);
            }
        });
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = SubscriptionFilter::new();
        (accepted.tools_list_changed, accepted.prompts_list_changed) =
            (requested.tools_list_changed, requested.prompts_list_changed);
        Some(accepted)
    }

    /// How later revisions do.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.offer_changes();
        let tell = async {
            while changes.next().await {
                // The sink turns down whichever the client did not ask for.
                drop(context.sink().notify_tool_list_changed().await);
                drop(context.sink().notify_prompt_list_changed().await);
            }
        };
        tokio::select! {
            () = context.cancelled() => Ok(()),
            () = self.has_hung_up() => Ok(()),
            () = tell => Ok(()),
        }
    }
}

fn to_tool(tool: ToolInfo) -> Tool {
    let object = |schema| Arc::new(if let Value::Object(schema) = schema { schema } else { Default::default() });
    let annotations = ToolAnnotations::new().read_only(tool.read_only).idempotent(tool.idempotent);
    let mut listed = Tool::new(tool.name, tool.description, object(tool.input_schema)).with_annotations(annotations);
    listed.output_schema = tool.output_schema.map(object);
    listed
}

fn to_protocol(error: Error) -> ErrorData {
    match error {
        Error::Refused(_) | Error::Setup(_) => ErrorData::invalid_params(error.to_string(), None),
        _ => ErrorData::internal_error(error.to_string(), None),
    }
}
