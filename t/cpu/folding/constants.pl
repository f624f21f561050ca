#!/usr/bin/perl
# Reads nvdisasm's listing of generate.pl's functions, and prints OFFSET VALUE for each word that is
# stored from a register which holds a constant. Results that ptxas did not fold are left out.
use strict;
use warnings;
use POSIX qw(frexp);

sub half {
  my ($sign, $value) = ($_[0] =~ /^-/ ? 0x8000 : 0, abs $_[0]);
  my $exponent = $value < 2**-14 ? -13 : (frexp $value)[1];
  return $sign | ($exponent + 13 << 10) + int($value * 2**(11 - $exponent) + 0.5);
}

my %known;
while (<>) {
  # Other paths may lead to a label, and a call may change any register.
  %known = () if /:$|\bCALL\b/;
  my ($guard, $name, $operands) = m{^\s+/\*[0-9a-f]+\*/\s+(@\S+\s+)?(\S+)\s+([^;\s].*?)\s*;} or next;
  my ($first, @rest) = split /\s*,\s*/, $operands =~ s/\.reuse//gr;
  my $value_of = sub { $_[0] =~ /^(-?)0x(\w+)$/ ? ($1 ? 2**32 - hex $2 : hex $2) : $_[0] =~ /^U?RZ$/ ? 0 : $known{$_[0]} };
  if ($name =~ /^STG/) {
    my ($offset, $value) = ($first =~ /\+0x(\w+)\]$/ ? hex $1 : 0, $value_of->($rest[0]));
    print "$offset $value\n" if defined $value && !$guard;
    next;
  }
  my $value = $name =~ /^U?MOV$/ ? $value_of->($rest[0])
    : $name eq 'IMAD.MOV.U32' || $name eq 'IMAD.U32' && "@rest[0, 1]" eq 'RZ RZ' ? $value_of->($rest[2])
    : $name =~ /^HFMA2(.MMA)?$/ && "@rest" =~ /^-RZ RZ (-?\d\S*) (-?\d\S*)$/ ? half("$1") << 16 | half($rest[3])
    : $name eq 'CS2R' && $rest[0] eq 'SRZ' ? 0
    : undef;
  my ($bank, $number) = ($first =~ /^U?P/ ? $rest[0] // '' : $first) =~ /^(U?R)(\d+)$/ or next;
  next if $name =~ /SETP/;
  $known{$bank . $_} = $guard ? undef : $value for $number .. $number + ($name =~ /^D|^CS2R|64|WIDE/ ? 1 : 0);
}
