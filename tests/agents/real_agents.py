"""Run the real coding agents, in a scratch home, against a scripted model and with no telemetry."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.agents.scripted_model import ToolCall

# Nothing else is inherited, so that no agent finds its owner's account.
_INHERITED = ("PATH", "HOME", "SYSTEMROOT", "USERPROFILE")


class RealAgent:
    name: str
    program: str
    tool_prefix: str
    reads: tuple[str, str]
    """Its tool that reads a file, and that tool's argument."""

    def __init__(self, model, project):
        self.model, self.project, self.home = model, project, Path.home()
        self.environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self.environment |= {"HTTP_PROXY": model.url, "HTTPS_PROXY": model.url}
        self.environment |= {"NO_PROXY": "127.0.0.1", "DO_NOT_TRACK": "1", "LANG": "C.UTF-8"}
        self.set_up()

    def approve(self):
        """Do what the agent asks of a user before it runs new hooks or servers."""

    def call_of_ours(self, tool, **arguments):
        return ToolCall(self.tool_prefix + tool, arguments)

    def call_to_read(self, path):
        return ToolCall(self.reads[0], {self.reads[1]: str(path)})

    def set_up(self):
        raise NotImplementedError

    def arguments(self, prompt):
        raise NotImplementedError

    def ask(self, prompt, *script):
        """Run one prompt to its end. Return all that the model was sent, as text, by request."""
        self.model.script, self.model.requests = list(script), []
        self.run(*self.arguments(prompt))
        assert self.model.script == []
        return [json.dumps(request, ensure_ascii=False) for request in self.model.requests]

    def run(self, *arguments):
        done = subprocess.run(
            [shutil.which(self.program), *arguments],
            cwd=self.project,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=200,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def write(self, name, content):
        (path := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")


class ClaudeCode(RealAgent):
    name, program = "claude-code", "claude"
    tool_prefix, reads = "mcp__harkback__", ("Read", "file_path")

    def set_up(self):
        self.environment |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def approve(self):
        settings = {"enabledMcpjsonServers": ["harkback"]}
        self.write(self.project / ".claude/settings.json", settings)

    def arguments(self, prompt):
        return ["-p", prompt, "--allowedTools", "Read,Edit,mcp__harkback"]


class Codex(RealAgent):
    name = program = "codex"

    def set_up(self):
        self.write(
            ".codex/config.toml",
            f"""model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ apps = false, plugins = false }}
approval_policy = "never"
sandbox_mode = "danger-full-access"

[model_providers.scripted]
name = "scripted"
base_url = "{self.model.url}/v1"

[projects.{json.dumps(str(self.project), ensure_ascii=False)}]
trust_level = "trusted"
""",
        )

    def arguments(self, prompt):
        # Otherwise its first request does not wait for the server to start.
        waiting = ["-c", "mcp_servers.harkback.required=true"]
        return ["exec", *waiting, prompt]

    def call_of_ours(self, tool, **arguments):
        return ToolCall(tool, arguments, "mcp__harkback")

    def call_to_read(self, path):
        return ToolCall("exec_command", {"cmd": f"cat {path.relative_to(self.project)}"})

    def approve(self):
        """Send what its /hooks screen sends."""
        with self.app_server() as ask:
            (listed,) = ask("hooks/list", cwds=[str(self.project)])["data"]
            assert listed["warnings"] == listed["errors"] == []
            state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in listed["hooks"]}
            ask("config/value/write", keyPath="hooks.state", value=state, mergeStrategy="upsert")

    @contextmanager
    def app_server(self):
        line = [shutil.which(self.program), "app-server"]
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        with subprocess.Popen(line, env=self.environment, encoding="utf-8", **pipes) as server:

            def ask(method, **params):
                request = {"id": method, "method": method, "params": params}
                print(json.dumps(request), file=server.stdin, flush=True)
                replies = map(json.loads, server.stdout)
                return next(reply for reply in replies if reply.get("id") == method)["result"]

            ask("initialize", clientInfo={"name": "test", "version": "1"})
            yield ask


class Gemini(RealAgent):
    name = program = "gemini"
    tool_prefix, reads = "mcp_harkback_", ("read_file", "file_path")

    def set_up(self):
        self.environment |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": "none"}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "model": {"name": "scripted"},
        }
        self.write(".gemini/settings.json", settings)
        self.write(".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})

    def arguments(self, prompt):
        return ["--yolo", "-p", prompt]


class OpenCode(RealAgent):
    name = program = "opencode"
    tool_prefix, reads = "harkback_", ("read", "filePath")

    def set_up(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "none"},
            "models": {"scripted": {}},
        }
        settings = {"model": "local/scripted", "provider": {"local": provider}, "share": "disabled"}
        self.environment["XDG_DATA_HOME"] = os.environ["XDG_DATA_HOME"]  # It keeps its chats there.
        self.environment["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)
        for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            self.environment[f"OPENCODE_DISABLE_{name}"] = "1"

    def arguments(self, prompt):
        return ["run", "--auto", *prompt.split(" ")]


class Copilot(RealAgent):
    name = program = "copilot"
    tool_prefix, reads = "harkback-", ("view", "path")

    def set_up(self):
        self.environment |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_MODEL": "scripted",
        }
        self.write(".copilot/config.json", {"trustedFolders": [str(self.project)]})

    def arguments(self, prompt):
        return ["--allow-all", "-p", prompt]


AGENTS = {agent.name: agent for agent in (ClaudeCode, Codex, Gemini, OpenCode, Copilot)}
