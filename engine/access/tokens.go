package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/internal/validate"
	"github.com/torq-env/torq/store"
)

// AdminName is the reserved name of the token in server.json.
const AdminName = "admin"

const defaultTokenLife = "90d"

// Token is a token, without its secret.
type Token = store.Token

// TokenRequest asks for a token in the caller's space, which may be AllSpaces.
type TokenRequest struct {
	Name     string
	Role     Role
	Duration string
	NoExpiry bool
}

// NewToken is a token with its secret, which is never shown again.
type NewToken struct {
	Name, Secret string
	// ExpiresAt is zero for never.
	ExpiresAt time.Time
}

// TokenPrefix begins every token, which lets scanners of leaked secrets find it.
const TokenPrefix = "torq_"

func NewSecret() string { return TokenPrefix + rand.Text() }

// CreateToken makes a token that acts under its name. It replaces one of that name that has expired.
func (s *Service) CreateToken(ctx context.Context, caller Caller, request TokenRequest) (NewToken, error) {
	token := Token{
		Name: request.Name, Space: caller.Space, Role: string(request.Role), CreatedBy: caller.Name,
		MakerID: cmp.Or(caller.UserID, caller.CreatorID), CreatedAt: s.DB.Now(),
	}
	life, lifeErr := blueprint.ParseDuration(cmp.Or(request.Duration, defaultTokenLife))
	lasts := "with no expiry"
	if !request.NoExpiry {
		token.ExpiresAt, lasts = token.CreatedAt.Add(life).Truncate(time.Millisecond), "for "+blueprint.FormatDuration(life)
	} else if request.Duration != "" {
		lifeErr = errors.New("give a duration or no expiry, not both")
	}
	secret := NewSecret()
	err := s.DB.Administer(ctx, caller, AuditAction{"token_created", token.Name, token.Role + ", " + lasts}, func(tx *store.Tx) error {
		if err := errors.Join(validate.Name("a token", token.Name), checkRole(request.Role), fault.InField("duration", lifeErr)); err != nil {
			return err
		}
		if err := s.reserveCallerName(tx, token.Space, token.Name); err != nil {
			return err
		}
		return tx.AddToken(token, secret)
	})
	if err != nil {
		return NewToken{}, err
	}
	return NewToken{token.Name, secret, token.ExpiresAt}, nil
}

// reserveCallerName makes sure that a name refers to one caller in a space, since histories and approvals go by name.
// Users count in all spaces. It removes expired tokens of that name.
func (s *Service) reserveCallerName(tx *store.Tx, space, name string) error {
	if strings.EqualFold(name, AdminName) {
		return fault.Field("name", "the name %q is kept for the token in server.json; choose another", AdminName)
	}
	if users, err := tx.UsersKnownAs(name); err != nil || len(users) > 0 {
		return cmp.Or(err, fault.New(fault.ErrRefused, "there is a user %q already; choose another name", name))
	}
	tokens, err := tx.Tokens()
	for _, token := range tokens {
		switch {
		case !strings.EqualFold(token.Name, name) || token.Space != space && token.Space != AllSpaces && space != AllSpaces:
		case s.hasExpired(token):
			if err := tx.RemoveToken(token.Space, token.Name); err != nil {
				return err
			}
		default:
			return fault.New(fault.ErrRefused, "there is a token %q in %s already; revoke it, or choose another name",
				token.Name, describeSpace(token.Space))
		}
	}
	return err
}

func (s *Service) hasExpired(token Token) bool {
	return !token.ExpiresAt.IsZero() && !s.DB.Now().Before(token.ExpiresAt)
}

// Tokens lists the tokens that hold in the caller's space and that the caller may revoke. In AllSpaces, that is every token.
func (s *Service) Tokens(ctx context.Context, caller Caller) ([]Token, error) {
	return ReadAs(ctx, s.DB, caller, Admin, func(tx *store.Tx) ([]Token, error) { return tokensOf(tx, caller) })
}

func tokensOf(tx *store.Tx, caller Caller) ([]Token, error) {
	tokens, err := tx.Tokens()
	return slices.DeleteFunc(tokens, func(token Token) bool {
		holdsHere := caller.Space == AllSpaces || token.Space == AllSpaces || token.Space == caller.Space
		return !holdsHere || caller.In(token.Space).Role() != Admin
	}), err
}

// RevokeToken removes a token. That takes effect at its next request.
func (s *Service) RevokeToken(ctx context.Context, caller Caller, name string) error {
	return As(s.DB.Write, caller, Admin)(ctx, func(tx *store.Tx) error {
		tokens, err := tokensOf(tx, caller)
		at := slices.IndexFunc(tokens, func(token Token) bool {
			return token.Name == name && (token.Space == caller.Space || token.Space == AllSpaces)
		})
		if err != nil || at < 0 {
			return cmp.Or(err, fault.New(fault.ErrNotFound, "there is no token %q for %s; `torq token list` shows those there are",
				name, describeSpace(caller.Space)))
		}
		if err := s.revoke(tx, caller, tokens[at], ""); err != nil || tokens[at].Space != AllSpaces {
			return err
		}
		return s.checkAdminRemains(tx)
	})
}

// RetireAdminToken revokes the admin token, even if no admin is left. The server must then restart, which creates a new
// one.
func (s *Service) RetireAdminToken(ctx context.Context, caller Caller) error {
	return As(s.DB.Write, caller.In(AllSpaces), Admin)(ctx, func(tx *store.Tx) error {
		return s.revoke(tx, caller, Token{Name: AdminName, Space: AllSpaces}, "")
	})
}

func (s *Service) revoke(tx *store.Tx, caller Caller, token Token, why string) error {
	if err := tx.RemoveToken(token.Space, token.Name); err != nil {
		return err
	}
	return s.DB.audit(tx, caller.In(token.Space), AuditAction{"token_revoked", token.Name, why})
}

// AdminToken returns the secret of an admin of all spaces. It is the same on every start, until it is revoked.
func (s *Service) AdminToken() string { return s.adminToken }

// EnsureAdminToken reads the admin token, and creates it if there is none.
func (s *Service) EnsureAdminToken(tx *store.Tx) (err error) {
	const setting = "admin token"
	if s.adminToken, err = tx.Setting(setting, ""); err != nil {
		return err
	}
	if _, err := tx.TokenBySecret(s.adminToken); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	s.adminToken = NewSecret()
	if err := tx.SetSetting(setting, s.adminToken); err != nil {
		return err
	} else if err := tx.RemoveToken(AllSpaces, AdminName); err != nil {
		return err
	}
	return tx.AddToken(Token{Name: AdminName, Space: AllSpaces, Role: string(Admin), CreatedAt: s.DB.Now()}, s.adminToken)
}

// Authenticate returns the caller that a token belongs to, with no space set.
func (s *Service) Authenticate(ctx context.Context, secret string) (Caller, error) {
	return authenticate(ctx, s.DB.Peek, s.validToken, secret)
}

// authenticate returns the holder of the token that find gives for a secret.
func authenticate(ctx context.Context, begin Begin, find func(*store.Tx, string) (Token, error), secret string) (Caller, error) {
	return InTx(ctx, begin, func(tx *store.Tx) (Caller, error) {
		token, err := find(tx, secret)
		if err != nil {
			return Caller{}, err
		} else if token.Role != "" {
			return Caller{Name: token.Name, Roles: map[string]Role{token.Space: Role(token.Role)}, CreatorID: token.MakerID}, nil
		}
		user, err := tx.User(token.Name)
		return asCaller(user), err
	})
}

func asCaller(user store.User) Caller {
	return Caller{UserID: user.ID, Name: user.Name, Email: user.Email, Groups: user.Groups, Roles: highestRoles(user.Grants)}
}

func (s *Service) validToken(tx *store.Tx, secret string) (Token, error) {
	token, err := tx.TokenBySecret(secret)
	if errors.Is(err, store.ErrNotFound) {
		err = fault.New(fault.ErrUnknownCaller,
			"the token is missing, wrong or revoked; run `torq login`, or set TORQ_TOKEN (the first is in the server's server.json)")
	} else if err == nil && s.hasExpired(token) {
		err = fault.New(fault.ErrUnknownCaller, "the token expired at %s; run `torq login`, or ask an admin for a new one",
			token.ExpiresAt.Format(time.RFC3339))
	}
	return token, err
}
