package app

import (
	"context"
	"log/slog"
	"syscall"
	"time"

	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/auth"
	"github.com/tiltyard/tiltyard/internal/limit"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/server"
	"github.com/tiltyard/tiltyard/internal/version"
)

// HTTPSettings say who may call, and bound their requests.
type HTTPSettings struct {
	CORSOrigins    []string      `name:"cors-origins" placeholder:"ORIGIN" help:"The other sites whose pages may call the API, such as https://app.example, https://*.example or *."`
	TrustedProxies []string      `placeholder:"NETWORK" help:"The addresses or networks of the proxies whose X-Forwarded-For is believed."`
	Visitors       bool          `help:"Let visitors without a key open battles and vote."`
	ClosedBoard    bool          `help:"Keep the leaderboard and the submissions from visitors and callers without a key."`
	TokenLife      time.Duration `default:"1h" help:"The longest life of a voter's or a visitor's token."`

	MaxBody         Bytes `default:"4MiB" help:"The largest request body or websocket message."`
	MaxBodyMemory   Bytes `default:"256MiB" help:"The most that all bodies above 64 KiB may take while they arrive and are answered. One caller gets a quarter."`
	MaxTokens       int   `default:"100000" help:"The most tokens in a GraphQL document, and the most values in a request's JSON."`
	MaxDepth        int   `default:"20" help:"How deeply an operation's fields, or an input, may nest."`
	MaxFields       int   `default:"2000" help:"The most fields in a GraphQL document, with its fragments written out."`
	MaxAliases      int   `default:"50" help:"The most aliases in a GraphQL document."`
	MaxCost         int   `default:"100000" help:"The most values in an answer."`
	MaxFilter       int   `default:"500" help:"The most values in a filter."`
	MaxPage         int   `default:"200" help:"The most items on a page of a list."`
	MaxMessages     int   `default:"2000" help:"The most messages in a conversation."`
	MaxConversation Bytes `default:"1MiB" help:"The most text in a conversation."`
	MaxReplies      int   `default:"256" help:"The most replies that one submission is making or has waiting. More are refused as OVERLOADED."`
	MaxConnections  int   `default:"16000" help:"The most open connections. It is lowered where the process may not open so many files."`

	RateLimits               bool `default:"true" negatable:"" help:"Enforce the limits per key, voter and address. 0 turns off one of them."`
	RequestsPerKey           int  `default:"60000" help:"The requests a minute with one key."`
	RequestsPerVoter         int  `default:"300" help:"The requests a minute with one voter's tokens."`
	RequestsPerAddress       int  `default:"1200" help:"The requests a minute from one address, by visitors and callers without a key."`
	SubscriptionsPerKey      int  `default:"1000" help:"The open subscriptions of one key, and as many websockets and unanswered queries."`
	SubscriptionsPerVoter    int  `default:"20" help:"The same for one voter."`
	SubscriptionsPerAddress  int  `default:"200" help:"The same for one address."`
	ConnectionsPerAddress    int  `default:"4000" help:"The open connections of one address that is no trusted proxy, with a key or without."`
	VisitorsPerAddress       int  `default:"30" help:"The new visitors an hour from one address."`
	VisitorBattlesPerAddress int  `default:"30" help:"The battles a minute that the visitors of one address open."`

	ReadTimeout  time.Duration `default:"30s" help:"How long a request may take to arrive. An import may pause for this long."`
	WriteTimeout time.Duration `default:"30s" help:"How long a client may take to accept the next 64 KiB of an answer or a stream."`
	DrainTimeout time.Duration `default:"30s" help:"How long requests in flight may take to finish when the server stops."`
}

func (s HTTPSettings) check(p *problems) {
	_, err := limit.ParseProxies(s.TrustedProxies)
	p.add("trusted-proxies", err)
	_, err = server.ParseOrigins(s.CORSOrigins)
	p.add("cors-origins", err)
	atLeast(p, "token-life", s.TokenLife, time.Second)
	atLeast(p, "max-body", s.MaxBody, 1024)
	atLeast(p, "max-body-memory", s.MaxBodyMemory, s.MaxBody)
	atLeast(p, "max-tokens", s.MaxTokens, 1)
	atLeast(p, "max-replies", s.MaxReplies, 1)
	atLeast(p, "max-connections", s.MaxConnections, 1)
	atLeast(p, "max-depth", s.MaxDepth, 1)
	atLeast(p, "max-fields", s.MaxFields, 1)
	atLeast(p, "max-aliases", s.MaxAliases, 0)
	atLeast(p, "max-cost", s.MaxCost, 1)
	atLeast(p, "max-filter", s.MaxFilter, 1)
	atLeast(p, "max-page", s.MaxPage, 1)
	atLeast(p, "max-messages", s.MaxMessages, 1)
	atLeast(p, "max-conversation", s.MaxConversation, 1)
	atLeast(p, "requests-per-key", s.RequestsPerKey, 0)
	atLeast(p, "requests-per-voter", s.RequestsPerVoter, 0)
	atLeast(p, "requests-per-address", s.RequestsPerAddress, 0)
	atLeast(p, "subscriptions-per-key", s.SubscriptionsPerKey, 0)
	atLeast(p, "subscriptions-per-voter", s.SubscriptionsPerVoter, 0)
	atLeast(p, "subscriptions-per-address", s.SubscriptionsPerAddress, 0)
	atLeast(p, "connections-per-address", s.ConnectionsPerAddress, 0)
	atLeast(p, "visitors-per-address", s.VisitorsPerAddress, 0)
	atLeast(p, "visitor-battles-per-address", s.VisitorBattlesPerAddress, 0)
	atLeast(p, "read-timeout", s.ReadTimeout, 100*time.Millisecond)
	atLeast(p, "write-timeout", s.WriteTimeout, 100*time.Millisecond)
	atLeast(p, "drain-timeout", s.DrainTimeout, 0)
}

func (s HTTPSettings) conversation() prompt.Limits {
	return prompt.Limits{Messages: s.MaxMessages, Bytes: int(s.MaxConversation)}
}

func (s HTTPSettings) rates() limit.Rates {
	if !s.RateLimits {
		return limit.Rates{}
	}
	return limit.Rates{
		Requests:      map[limit.Scope]int{limit.Key: s.RequestsPerKey, limit.Voter: s.RequestsPerVoter, limit.Address: s.RequestsPerAddress},
		Subscriptions: map[limit.Scope]int{limit.Key: s.SubscriptionsPerKey, limit.Voter: s.SubscriptionsPerVoter, limit.Address: s.SubscriptionsPerAddress},
		Visitors:      s.VisitorsPerAddress, VisitorBattles: s.VisitorBattlesPerAddress,
	}
}

// server is for settings that have been checked.
func (s HTTPSettings) server() server.Config {
	origins, _ := server.ParseOrigins(s.CORSOrigins)
	proxies, _ := limit.ParseProxies(s.TrustedProxies)
	if !s.RateLimits {
		s.ConnectionsPerAddress = 0
	}
	return server.Config{
		MaxConnections: s.connectionsThatFit(), ConnectionsPerAddress: s.ConnectionsPerAddress,
		Origins: origins, Proxies: proxies, MaxBodyBytes: int(s.MaxBody), BodyMemory: int(s.MaxBodyMemory),
		Shape:       limit.Shape{Depth: s.MaxDepth, Fields: s.MaxFields, Aliases: s.MaxAliases, Tokens: s.MaxTokens, Filter: s.MaxFilter, Cost: s.MaxCost},
		ReadTimeout: s.ReadTimeout, WriteTimeout: s.WriteTimeout, DrainTimeout: s.DrainTimeout,
	}
}

// reservedFiles are for the database, the engines, downloads, and the connections that are being refused.
const reservedFiles = 2048

// connectionsThatFit keeps callers from using up the process's files, which would fail every write and run.
func (s HTTPSettings) connectionsThatFit() int {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) != nil {
		return s.MaxConnections
	}
	room := files.Cur - min(reservedFiles, files.Cur*2/3)
	if room >= uint64(s.MaxConnections) {
		return s.MaxConnections
	}
	slog.Warn("--max-connections is lowered to fit the limit of open files (ulimit -Hn)", "connections", room, "files", files.Cur)
	return int(room)
}

// wireCallers adds the tokens, and what the API tells callers about the server.
func (a *App) wireCallers(ctx context.Context, secretKey string) (err error) {
	s, c := &a.Services, a.config.HTTP
	s.Rates = c.rates()
	s.About = graph.Server{Version: version.String(), VisitorsMayVote: c.Visitors, BoardIsClosed: c.ClosedBoard, Limits: &graph.Limits{
		BodyBytes: int64(c.MaxBody), QueryDepth: c.MaxDepth, QueryCost: c.MaxCost, QueryAliases: c.MaxAliases, PageSize: c.MaxPage,
		ConversationMessages: c.MaxMessages, ConversationBytes: int64(c.MaxConversation), TokenSeconds: int(c.TokenLife.Seconds()),
	}}
	s.Tokens, err = auth.NewTokens(ctx, s.Auth, auth.TokenConfig{SecretKey: secretKey, Life: c.TokenLife, Visitors: c.Visitors})
	return err
}
