"""The calls about teams. `team.proto` describes every field of their replies."""

from learnd._method import Base, method
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1 import team_pb2


class TeamCalls(Base):
    @method("Teams/JoinTeam", team_pb2.Team)
    @staticmethod
    def join_team(
        hub: str, token: str, *, share_existing: bool = False, tls: bool = False, ca: bytes = b""
    ) -> team_pb2.JoinTeamRequest:
        """Share this workspace through the hub at `HOST:PORT`. `ca` is a private CA, as PEM.

        The first pull goes on in the background: `sync_team` waits for it.
        """
        return team_pb2.JoinTeamRequest(
            hub=hub, token=token, share_existing=share_existing, tls=tls, ca=ca
        )

    @method("Teams/LeaveTeam", team_pb2.Team)
    @staticmethod
    def leave_team(*, force: bool = False) -> team_pb2.LeaveTeamRequest:
        """Send what waits, then stop sharing. With `force`, what waits is not sent."""
        return team_pb2.LeaveTeamRequest(force=force)

    @method("Teams/TeamStatus", team_pb2.Team)
    @staticmethod
    def team_status() -> team_pb2.TeamRequest:
        """The state of sync. `sync` is unset outside a team."""
        return team_pb2.TeamRequest()

    @method("Teams/SyncTeam", team_pb2.Team)
    @staticmethod
    def sync_team() -> team_pb2.TeamRequest:
        """Return once all is pushed and pulled. The daemon also does this by itself."""
        return team_pb2.TeamRequest()

    @method("Teams/ResumeTeam", team_pb2.Team)
    @staticmethod
    def resume_team() -> team_pb2.TeamRequest:
        """Confirm that a checkout's new origin is still the team's code."""
        return team_pb2.TeamRequest()

    @method("Teams/DiagnoseTeams", pb.DiagnoseReply)
    @staticmethod
    def diagnose_teams() -> pb.DiagnoseRequest:
        """A check of each team that this machine is in."""
        return pb.DiagnoseRequest()
