namespace PvsPortal
{
    using System;
    using System.Collections.Generic;

    // Anything that is not as expected. It carries a Win32 code, which a listing reports.
    public sealed class Surprise : Exception
    {
        public const int NotFound = 2, PathNotFound = 3, AccessDenied = 5, InvalidData = 13,
            InvalidName = 123, AlreadyExists = 183, PathTooLong = 206, CannotAccess = 1920;

        static readonly Dictionary<int, string> Causes = new Dictionary<int, string>
        {
            { 2, "not found" },
            { 3, "path not found" },
            { 5, "access denied" },
            { 19, "the disk is write-protected" },
            { 32, "in use by another process" },
            { 112, "the disk is full" },
            { 145, "the folder is not empty" },
            { 183, "it already exists" },
            { 1009, "the hive is damaged" },
            { 1017, "the file is not a hive" },
            { 1314, "the account lacks a privilege" },
            { 1338, "the security descriptor is invalid" },
            { 1392, "the file or folder is damaged" },
        };

        public readonly int Code;

        public Surprise(string message, int code = InvalidData) : base(message)
        {
            Code = code;
        }

        public static void Unless(bool holds, string message)
        {
            if (!holds) throw new Surprise(message);
        }

        public static void OnStatus(uint status, string action)
        {
            if (status >= 0x80000000) OnError(Native.RtlNtStatusToDosError(status), action);
        }

        public static void OnError(int code, string action)
        {
            if (code == 0) return;
            string cause;
            string detail = Causes.TryGetValue(code, out cause) ? ": " + cause : "";
            throw new Surprise("Windows could not " + action + " (error " + code + detail + ")", code);
        }

        // Runs a step. A surprise in it becomes a sentence that says where, and what to do.
        public static void At(string place, string nextStep, Action step)
        {
            try
            {
                step();
            }
            catch (Surprise surprise)
            {
                throw new Surprise(Text.Escape(place) + ": " + surprise.Message + ". " + nextStep, surprise.Code);
            }
        }
    }
}
