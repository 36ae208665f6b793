//! Examples kept beside a process, each run in a throw-away environment.
