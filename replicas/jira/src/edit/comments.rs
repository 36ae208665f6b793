use serde_json::{Map, Value};
use stagehost_replica_kit::records::{self, pad};
use stagehost_replica_kit::{Args, Error, Result};

use super::requests::nested;
use super::values::with_properties;
use super::{Edit, check_room};
use crate::bad_field;
use crate::model::Comment;
use crate::text::Text;

impl Edit<'_> {
    pub fn comment(&self, id: u64) -> Result<Comment> {
        let found = records::find::<Comment>(&Comment::index(&self.issue.name()), &pad(id))?;
        let missing = || Error::not_found(format!("Can not find a comment for the id: {id}."));
        found.filter(|comment| comment.is_visible_to(&self.site.user)).ok_or_else(missing)
    }

    pub fn add_comment(&mut self, request: &Args) -> Result<Comment> {
        let (issue, author, now) = (self.issue.name(), self.site.user.account.clone(), self.site.now);
        check_room(&Comment::index(&issue), 5_000, "comments")?;
        self.issue.watch(&author);
        self.issue.has_comments = true;
        let (id, body, editor) = (records::next("comments")?, self.body(request)?, author.clone());
        let comment =
            Comment { id, issue, body, role: None, properties: Map::new(), author, editor, created: now, updated: now };
        self.store_comment(comment, request)
    }

    /// For a comment that comes within an edit or a link.
    pub fn add_nested_comment(&mut self, comment: &Value) -> Result<()> {
        self.add_comment(&nested("comment", comment, &["body", "visibility", "properties"])?).map(drop)
    }

    pub fn edit_comment(&mut self, id: u64, request: &Args) -> Result<Comment> {
        let comment = self.comment(id)?;
        self.site.check_owns(&self.issue, &comment.author, "edit another user's comment")?;
        let (body, editor) = (self.body(request)?, self.site.user.account.clone());
        self.store_comment(Comment { body, editor, updated: self.site.now, ..comment }, request)
    }

    pub fn remove_comment(&mut self, id: u64) -> Result<()> {
        let comment = self.comment(id)?;
        self.site.check_owns(&self.issue, &comment.author, "delete another user's comment")?;
        self.is_touched = true;
        records::remove(&comment)
    }

    fn body(&self, request: &Args) -> Result<Text> {
        let body = Text::read("comment", request.get("body").unwrap_or(&Value::Null), self.site.has_documents)?;
        body.ok_or_else(|| bad_field("comment", "Comment body can not be empty!"))
    }

    fn store_comment(&mut self, mut comment: Comment, request: &Args) -> Result<Comment> {
        if let Some(visibility) = request.get("visibility") {
            comment.role = self.role(visibility)?;
            self.issue.has_restricted_comments |= comment.role.is_some();
        }
        with_properties(&mut comment.properties, request)?;
        self.is_touched = true;
        records::save(&comment).map(|()| comment)
    }

    fn role(&self, visibility: &Value) -> Result<Option<String>> {
        if visibility.is_null() {
            return Ok(None);
        }
        let visibility = nested("visibility", visibility, &["type", "value", "identifier"])?;
        match visibility.text("value").or(visibility.text("identifier")).filter(|_| visibility.str("type") == "role") {
            Some(role) if self.site.user.has_role(role) => Ok(Some(role.to_owned())),
            Some(role) => {
                Err(bad_field("commentLevel", format!("You are currently not a member of the project role: {role}.")))
            }
            None => Err(bad_field("visibility", r#"There are no groups. Give {"type": "role", "value": ROLE}."#)),
        }
    }
}
