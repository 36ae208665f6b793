use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A request that the service refuses. All that the call has written is dropped.
#[derive(Debug, Clone, PartialEq)]
pub struct Error {
    /// 0 stands for [`Vendor::INVALID`](crate::Vendor::INVALID), until the kit puts that in.
    pub status: u16,
    pub message: String,
    /// The parameter that is at fault.
    pub field: Option<String>,
    /// `missing`, `unknown`, `invalid` or `too_long` from the kit, and anything that a vendor's body needs.
    pub code: &'static str,
    /// It breaks a tool's input schema, rather than a rule of the service.
    pub(crate) breaks_schema: bool,
    /// It is in the form in which a tool's caller gets it.
    pub(crate) is_final: bool,
}

impl Error {
    pub fn new(status: u16, message: impl Display) -> Self {
        Self {
            status,
            message: message.to_string(),
            field: None,
            code: "custom",
            breaks_schema: false,
            is_final: false,
        }
    }

    pub fn invalid(field: impl Display, message: impl Display) -> Self {
        Self { field: Some(field.to_string()), code: "invalid", ..Self::new(0, message) }
    }

    pub fn forbidden(message: impl Display) -> Self {
        Self::new(403, message)
    }

    pub fn not_found(message: impl Display) -> Self {
        Self::new(404, message)
    }

    pub fn conflict(message: impl Display) -> Self {
        Self::new(409, message)
    }

    #[must_use]
    pub fn with_code(self, code: &'static str) -> Self {
        Self { code, ..self }
    }

    /// What MCPSystem's clients know it as.
    pub(crate) fn kind(&self) -> &'static str {
        match self.status {
            400 | 413 | 422 => "validation_failed",
            401 => "unauthorized",
            403 => "forbidden",
            404 | 410 => "not_found",
            405 | 406 | 409 => "conflict",
            429 => "rate_limited",
            _ => "service_error",
        }
    }
}

impl From<stagehost_sdk::Error> for Error {
    fn from(error: stagehost_sdk::Error) -> Self {
        let status = match error.code() {
            Some("denied") => 403,
            Some("invalid" | "too-large") => 0,
            Some("unavailable") => 503,
            _ => 500,
        };
        Self::new(status, error.message)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(500, format!("Unusable JSON: {error}."))
    }
}
