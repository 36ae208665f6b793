pub mod call;
pub mod connector;
pub mod demo;
pub mod init;
pub mod log;
pub mod run;
pub mod serve;
pub mod tools;
